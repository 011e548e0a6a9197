"""ManiSkill, through its own `reset`, `step` and renderer. Drawing waits until asked for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from mani_skill.agents.controllers import PDJointPosController
from mani_skill.envs.sapien_env import BaseEnv
from mani_skill.sensors.camera import Camera
from mani_skill.utils.gym_utils import find_max_episode_steps_value

from pytest_simgate.errors import SetupError, SimgateError
from pytest_simgate.rollout import trees
from pytest_simgate.rollout.monitor.kinematics import Arm
from pytest_simgate.rollout.observation import Array
from pytest_simgate.sims.engines import sapien_scene
from pytest_simgate.sims.engines.base import LATE_DRAWING, Engine, Start, Transition
from pytest_simgate.sims.engines.sapien_stress import SapienWorld
from pytest_simgate.sims.gymnasium.places import Place


class _Undrawn(dict[str, Any]):
    """Sensor data that is drawn when anyone looks into it: a policy, a reward or a wrapper."""

    def __init__(self, draw: Callable[[], dict[str, Any]]) -> None:
        super().__init__()
        self.draw: Callable[[], dict[str, Any]] | None = draw

    def fill(self) -> None:
        if self.draw:
            dict.update(self, self.draw())
            self.draw = None

    def expire(self) -> None:
        def too_late() -> dict[str, Any]:
            raise SimgateError(
                "the environment read an earlier tick's frames, which were never drawn: "
                "read or copy `sensor_data` in the step that returns it"
            )

        self.draw = self.draw and too_late

    def __reduce_ex__(self, protocol: Any) -> Any:
        return dict, (dict(self),)  # so that every copy is a plain dict


def _filling_first(name: str) -> Callable[..., Any]:
    def method(self: _Undrawn, *arguments: Any, **keywords: Any) -> Any:
        self.fill()
        return getattr(dict, name)(self, *arguments, **keywords)

    return method


for _name, _member in vars(dict).items():
    if callable(_member) and _name not in ("__new__", "__init__", "__getattribute__", "fromkeys"):
        setattr(_Undrawn, _name, _filling_first(_name))


class ManiSkill(Engine):
    is_seeded = observes_joints = can_be_freed = True

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        if self.core.num_envs != 1 or self.core.gpu_sim_enabled:
            raise SetupError(
                "a case is one episode with exact physics: build the ManiSkill task with "
                "num_envs=1 and sim_backend='physx_cpu'"
            )
        self._undrawn: list[_Undrawn] = []
        self.shortcuts.add(LATE_DRAWING)

    def reset(self, seed: int, start: Start | None) -> tuple[Any, Mapping[str, Any]]:
        # PhysX keeps contacts and solver order across a plain reset, so the scene is rebuilt.
        # Asked for this way, since a wrapper or the task's own `start` may pass no options on.
        self.core.reconfiguration_freq, self.core._reconfig_counter = 1, 0
        with self._drawing_put_off():
            return super().reset(seed, start)

    def step(self, action: Any) -> Transition:
        with self._drawing_put_off():
            return super().step(action)

    @contextmanager
    def _drawing_put_off(self) -> Iterator[None]:
        core = self.core
        draw, advance = core._get_obs_sensor_data, core._step_action

        def undrawn(fill: Callable[[], dict[str, Any]]) -> _Undrawn:
            self._undrawn.append(_Undrawn(fill))
            return self._undrawn[-1]

        def put_off(*arguments: Any, **keywords: Any) -> dict[str, Any]:
            draw_all = partial(draw, *arguments, **keywords)
            is_stock = type(core)._get_obs_sensor_data is BaseEnv._get_obs_sensor_data
            if not (is_stock and all(isinstance(each, Camera) for each in core._sensors.values())):
                return undrawn(draw_all)
            return {name: undrawn(partial(self._alone, name, draw_all)) for name in core._sensors}

        def expire_and_advance(action: Any) -> Any:  # a wrapper may step several times
            self._expire()
            return advance(action)

        self._expire()
        hooks = {"_get_obs_sensor_data": put_off, "_step_action": expire_and_advance}
        if LATE_DRAWING not in self.shortcuts or hooks.keys() & vars(core).keys():
            hooks = {}
        vars(core).update(hooks)
        try:
            yield
        finally:
            for name in hooks:
                del vars(core)[name]

    def _alone(self, camera: str, draw_all: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        core, every = self.core, self.core._sensors
        core._sensors = core.scene.sensors = {camera: every[camera]}
        try:
            return draw_all()[camera]
        finally:
            core._sensors = core.scene.sensors = every

    def _expire(self) -> None:
        while self._undrawn:
            self._undrawn.pop().expire()

    def horizon(self) -> int | None:
        return find_max_episode_steps_value(self.env)  # its own wrapper hides it from the spec

    def control_hz(self) -> float:
        return self.core.control_freq

    def places(self, observation: Any) -> dict[str, Place]:
        places, sensors = {}, list(self.core.scene.sensors)
        for path, leaf in trees.leaves(observation):
            if path[:1] == ("sensor_data",) and path[-1] == "rgb":
                places[path[1]] = Place(path)
            elif path in (("rgb",), ("rgbd",)) and leaf.shape[-1] >= 3 * len(sensors):
                # FlattenRGBDObservationWrapper lays the cameras' channels end to end.
                places |= {
                    name: replace(Place(path), first_channel=3 * index)
                    for index, name in enumerate(sensors)
                }
        return places or super().places(observation)

    def unbatched(self, value: Any) -> Array:
        array = super().unbatched(value)
        return array[0] if hasattr(value, "detach") and array.ndim else array

    def joint_limits_rad(self) -> Array | None:
        return self.unbatched(self._robot.qlimits) if self._robot else None

    def joints_rad(self, observation: Any) -> Array | None:
        return self.unbatched(self._robot.qpos) if self._robot else None

    def hold_action(self, joints_rad: Array) -> Array | None:
        if not (servos := self._servos()):
            return None
        parts = []
        for servo, indices in servos:
            target = joints_rad[indices]
            if servo._normalize_action:  # as a Panda's gripper is
                low, high = map(trees.as_array, (servo.action_space_low, servo.action_space_high))
                target = 2 * (target - low) / (high - low) - 1
            parts.append(target)
        return np.concatenate(parts)

    def _servos(self) -> list[tuple[Any, Array]]:
        """Each part's controller and the joints that it aims, if all take absolute targets."""
        whole = self._robot and self.core.agent.controller
        parts = list(getattr(whole, "controllers", {"": whole}).values())
        if self.action_space.shape is None or not all(map(_takes_targets, parts)):
            return []
        servos = []
        for part in parts:
            aimed = trees.as_array(getattr(part, "control_joint_indices", range(len(part.joints))))
            servos.append((part, trees.as_array(part.active_joint_indices)[aimed]))
        is_whole = sum(len(indices) for _, indices in servos) == self.action_space.shape[-1]
        return servos if is_whole else []

    def arm(self) -> Arm | None:
        agent, servos = self.core.agent, self._servos()
        if not servos or not getattr(agent, "urdf_path", None) or not hasattr(agent, "tcp"):
            return None
        joints = self._robot.active_joints
        # A normalised entry is no angle, so it goes by another name than the URDF's.
        names = [
            joints[index].name + " (normalised)" * servo._normalize_action
            for servo, indices in servos
            for index in indices
        ]
        return Arm(Path(agent.urdf_path), names, agent.tcp.name)

    def tool_m(self) -> Array:
        return self.unbatched((self._robot.pose.inv() * self.core.agent.tcp.pose).p)

    def physical_state(self) -> Array:
        return self.unbatched(self.core.get_state())

    def conditions(self) -> Array:
        return sapien_scene.conditions(self.core.scene.sub_scenes[0])

    def can_mask(self, camera: str) -> bool:
        return camera in self.core.scene.sensors and self.core.agent is not None

    def arm_mask(self, camera: str, frame: Array) -> Array:
        seen = self.core.scene.sensors[camera].get_obs(position=False, segmentation=True)
        agents = getattr(self.core.agent, "agents", [self.core.agent])
        links = [link.per_scene_id.item() for agent in agents for link in agent.robot.links]
        return np.isin(self.unbatched(seen["segmentation"])[..., 0], links)

    def picture(self) -> Array | None:
        frames = self.core.render_rgb_array() if self.core.scene.can_render() else None
        return None if frames is None else self.unbatched(frames)

    def switch_lights_off(self) -> bool:
        sapien_scene.switch_lights_off(self.core.scene.sub_scenes[0])
        return True

    def world(self, objects: Sequence[str]) -> SapienWorld:
        return SapienWorld(self.core, objects)

    @property
    def _robot(self) -> Any:
        return getattr(self.core.agent, "robot", None)  # a team of robots has none


def _takes_targets(controller: Any) -> bool:
    """End-effector controllers derive from the joint controller, and say so by their frame."""
    config = getattr(controller, "config", None)
    is_joint_space = isinstance(controller, PDJointPosController) and not hasattr(config, "ee_link")
    return is_joint_space and not controller.config.use_delta
