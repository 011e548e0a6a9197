"""robosuite, bare or behind its Gym wrapper. Neither passes a seed on to the task."""

import gc
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import mujoco
import numpy as np
from gymnasium.spaces import Box
from robosuite import macros

from pytest_simgate.rollout import trees
from pytest_simgate.rollout.observation import Array
from pytest_simgate.sims.engines.base import Start, Transition
from pytest_simgate.sims.engines.mujoco import PICTURE_PX, MuJoCo
from pytest_simgate.sims.engines.mujoco_stress import MujocoWorld
from pytest_simgate.sims.gymnasium.places import Place
from pytest_simgate.sims.robosuite.fast_step import FastStep, why_not_covered

FAST_STEP = "the fast step"


class Robosuite(MuJoCo):
    is_seeded = observes_joints = True
    hidden_group = 0  # its collision shapes

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.can_be_freed = not self.core.has_offscreen_renderer
        self._speaks_gymnasium = hasattr(env, "action_space")
        self._fast_step: FastStep | None = None
        if not self.core.hard_reset and self.core.seed is None:
            self._fix_the_model()
        if not self._why_not_covered():
            self.shortcuts.add(FAST_STEP)

    def _fix_the_model(self) -> None:
        """Some tasks draw as they are built, as Lift does its cube's size. Draw as seed 0 does."""
        self.core.hard_reset = True
        self.reset(0, None)
        self.core.hard_reset = False

    @property
    def stock_reason(self) -> str | None:
        """Why robosuite's own step runs, or None where the fast one does."""
        failed = "the fast step did not give the stock step's bits on this task"
        return self._why_not_covered() or (None if FAST_STEP in self.shortcuts else failed)

    def _why_not_covered(self) -> str | None:
        return "the task is wrapped" if self.env is not self.core else why_not_covered(self.core)

    @property
    def physics(self) -> tuple[mujoco.MjModel, mujoco.MjData]:
        sim = self.core.sim
        return sim.model._model, sim.data._data

    @cached_property
    def action_space(self) -> Any:
        if self._speaks_gymnasium:
            return self.env.action_space
        return Box(*self.env.action_spec, dtype=np.float64)

    def _restart(self, seed: int, start: Start | None) -> tuple[Any, Mapping[str, Any]]:
        core = self.core
        if core.hard_reset and core.sim._render_context_offscreen:
            # Left to the collector, the old renderer would free the new one's textures some time
            # during the episode.
            core.sim._render_context_offscreen = None
            gc.collect()
        # In place: the placement samplers hold this generator, so a new one would not reach them.
        core.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        np.random.seed(seed % 2**32)  # as the Gym wrapper does: sensor noise draws from it
        if start or self._speaks_gymnasium:
            answer = super()._restart(seed, start)
        else:
            answer = self.env.reset(), {}
        self._fast_step = None if self.stock_reason else FastStep(core)
        model = self.physics[0]
        # Some resets move a body in the model itself, where qpos does not show it: Door's frame.
        self.placed = np.flatnonzero((model.body_parentid == 0) & (model.body_jntnum == 0))
        return answer

    def _advance(self, action: Any) -> Transition:
        if self._fast_step:
            observation, reward, done, success = self._fast_step(action)
            return observation, reward, False, done, {"success": success}
        observation, reward, *endings, info = self.env.step(action)
        # Its one flag is the time limit, which the Gym wrapper passes on as `terminated`.
        timed_out = self.core.done and self.core.timestep >= self.core.horizon
        terminated, truncated = endings[0] and not timed_out, any(endings[1:]) or timed_out
        info = {"success": bool(self.core._check_success()), **info}
        return observation, reward, terminated, truncated, info

    def horizon(self) -> int | None:
        return super().horizon() or self.core.horizon

    def control_hz(self) -> float:
        return self.core.control_freq

    def places(self, observation: Any) -> dict[str, Place]:
        return {
            path[-1].removesuffix("_image"): Place(
                path, flipped=macros.IMAGE_CONVENTION == "opengl"
            )
            for path, _ in trees.leaves(observation)
            if path and str(path[-1]).endswith("_image")
        } or super().places(observation)

    def joint_limits_rad(self) -> Array:
        return self.physics[0].jnt_range[self.core.robots[0]._ref_arm_joint_indexes]

    def joints_rad(self, observation: Any) -> Array:
        return self.physics[1].qpos[self.core.robots[0]._ref_arm_joint_pos_indexes]

    def targeted_joints(self) -> Array:
        return np.empty(0, int)  # its controllers stand between an action and the actuators

    def physical_state(self) -> Array:
        """qpos, qvel, then the positions and orientations of the bodies fixed to the world."""
        (model, data), placed = self.physics, self.placed
        poses = model.body_pos[placed].ravel(), model.body_quat[placed].ravel()
        return np.concatenate([data.qpos, data.qvel, *poses])

    def picture(self) -> Array:
        return self.draw("agentview", PICTURE_PX)

    def robot_bodies(self) -> Array:
        model = self.physics[0]
        roots = [model.body(robot.robot_model.root_body).id for robot in self.core.robots]
        return np.isin(model.body_rootid, roots)

    def world(self, objects: Sequence[str]) -> MujocoWorld:
        if self.core.hard_reset:  # which would wipe the stress
            self._fix_the_model()
        xml = self.core.edit_model_xml(self.core.model.get_xml())
        as_built = mujoco.MjModel.from_xml_string(xml)
        return MujocoWorld(*self.physics, self.robot_bodies(), objects, as_built)
