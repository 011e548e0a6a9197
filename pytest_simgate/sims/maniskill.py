"""A ManiSkill environment behind the Simulator protocol, without its per-step overhead.

Call `vulkan.select_driver()` before importing this module.
"""

from functools import partial
from pathlib import Path

import numpy as np
import sapien
from mani_skill.envs.sapien_env import BaseEnv

from pytest_simgate.errors import SimgateError
from pytest_simgate.rollout.observation import Array, Frames, Observation

LEAN_SHADER = Path(__file__).with_name("lean_shader")


class ManiSkillSimulator:
    """Drives one CPU environment by absolute targets for all its active joints, in radians.

    The physics equals `env.step` after `reset(reconfigure=True)` bit for bit. Cameras copy the
    environment's sensors and draw with the lean shader. A subclass may override `is_over` and
    `facts`, to read them straight from PhysX.
    """

    instruction = ""  # for policies that take language

    def __init__(self, env: BaseEnv) -> None:
        if env.gpu_sim_enabled or env.control_mode != "pd_joint_pos":
            raise SimgateError(
                "make the environment with sim_backend='physx_cpu' and control_mode='pd_joint_pos'"
            )
        self.env = env
        self._scene = env.scene.sub_scenes[0]
        self._physics = env.scene.px
        self._substeps = env.sim_freq // env.control_freq
        self._robot = env.agent.robot._objs[0]
        self._joints = self._robot.active_joints
        self.joint_limits_rad: Array = self._robot.qlimits  # a row of low and high for each joint
        self._articulations = [each._objs[0] for each in env.scene.articulations.values()]
        self._movable = [
            actor._objs[0] for actor in env.scene.actors.values() if actor.px_body_type != "static"
        ]
        self.masked_entities = [link.entity for link in self._robot.links]  # in `arm_mask`
        self._mark_masked_entities()
        self._cameras = {
            name: _lean_copy(sensor.camera._render_cameras[0])
            for name, sensor in env.scene.sensors.items()
        }
        self._drawn: set[str] = set()  # cameras whose buffers show the present state

    def reset(self, seed: int) -> None:
        self._renew_physics()
        self._mark_masked_entities()
        self.env.reset(seed=seed)
        self._drawn.clear()

    def _renew_physics(self) -> None:
        """Move every entity into a new PhysX scene, keeping the renderer and its meshes.

        PhysX keeps contact caches and solver order across `env.reset`, so an episode would depend
        on those before it. Re-adding the bodies to the same scene is not enough: its pools still
        show once the arm strikes the table.
        """
        entities = list(self._scene.entities)
        for entity in entities:
            self._scene.remove_entity(entity)
        self.env._set_scene_config()  # global, so another environment may have changed it
        self._physics = self.env.scene.px = sapien.physx.PhysxCpuSystem()
        self._physics.timestep = self.env.sim_timestep
        self._scene = sapien.Scene([self._physics, self._scene.render_system])
        self.env.scene.sub_scenes[0] = self._scene
        for entity in entities:
            self._scene.add_entity(entity)
        # A body keeps its wake counter, which decides at which step it next falls asleep.
        for body in self._physics.rigid_dynamic_components:
            if not body.kinematic:
                body.wake_up()

    def _mark_masked_entities(self) -> None:
        # A body forgets its shader properties whenever it leaves a scene.
        for body in self._scene.render_system.render_bodies:
            body.set_property("onRobot", int(body.entity in self.masked_entities))

    def step(self, action: Array) -> bool:
        targets_rad = np.asarray(action, np.float32)
        if targets_rad.shape != (len(self._joints),) or not np.isfinite(targets_rad).all():
            raise SimgateError(
                f"an action must be {len(self._joints)} finite joint targets in radians; "
                f"the policy gave {action!r}"
            )
        for joint, target_rad in zip(self._joints, targets_rad.tolist(), strict=True):
            joint.set_drive_target(target_rad)
        for _ in range(self._substeps):
            self._physics.step()
        self._drawn.clear()
        return self.is_over()

    def is_over(self) -> bool:
        outcome = self.env.evaluate()
        return bool(outcome.get("success", False) or outcome.get("fail", False))

    def facts(self) -> dict[str, object]:
        """Ground truth for scripted policies, and the bounds of an action."""
        return {"joint_limits_rad": self.joint_limits_rad}

    def observe(self) -> Observation:
        return Observation(
            joints_rad=self._robot.qpos,
            images=Frames({name: partial(self.image, name) for name in self._cameras}),
            arm_masks=Frames({name: partial(self.arm_mask, name) for name in self._cameras}),
            facts=self.facts(),
            task=self.instruction,
        )

    def state(self) -> Array:
        """Every articulation's joint positions, then each movable actor's xyz and wxyz."""
        parts = [articulation.qpos for articulation in self._articulations]
        for entity in self._movable:
            pose = entity.pose
            parts += [pose.p, pose.q]
        return np.concatenate(parts)

    def link_position_m(self, link: str) -> Array:
        """Where the simulator has that link of the robot, in the world."""
        return self.env.agent.robot.links_map[link]._objs[0].entity_pose.p

    def pose_at(self, state: Array) -> None:
        """Take a recorded state, to render it. To continue an episode, replay it from reset."""
        at = 0
        for articulation in self._articulations:
            articulation.qpos = state[at : at + articulation.dof]
            at += articulation.dof
        for entity in self._movable:
            entity.pose = sapien.Pose(state[at : at + 3], state[at + 3 : at + 7])
            at += 7
        self._drawn.clear()

    def image(self, camera: str) -> Array:
        rgba = self._draw(camera).get_picture("Color")
        return np.stack([rgba[..., 0], rgba[..., 1], rgba[..., 2]], axis=-1)  # faster than a slice

    def arm_mask(self, camera: str) -> Array:
        return self._draw(camera).get_picture("Robot")[..., 0] > 0

    def _draw(self, camera: str) -> sapien.render.RenderCameraComponent:
        if camera not in self._drawn:
            self._scene.update_render()
            self._cameras[camera].take_picture()
            self._drawn.add(camera)
        return self._cameras[camera]


def _lean_copy(stock: sapien.render.RenderCameraComponent) -> sapien.render.RenderCameraComponent:
    sapien.render.set_picture_format("Color", "r8g8b8a8unorm")
    sapien.render.set_picture_format("Robot", "r8g8b8a8unorm")
    lean = sapien.render.RenderCameraComponent(stock.width, stock.height, str(LEAN_SHADER))
    lean.set_perspective_parameters(
        stock.near, stock.far, stock.fx, stock.fy, stock.cx, stock.cy, stock.skew
    )
    lean.local_pose = stock.local_pose
    stock.entity.add_component(lean)
    return lean
