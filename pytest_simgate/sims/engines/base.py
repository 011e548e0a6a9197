"""A plain environment, which may offer what an engine would as members of its own.

Each answer is None where it cannot be known, and whatever needs it is then left out.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from pytest_simgate.errors import SetupError, SimgateError
from pytest_simgate.rollout import trees
from pytest_simgate.rollout.monitor.kinematics import Arm
from pytest_simgate.rollout.observation import Array
from pytest_simgate.sims.gymnasium.places import Place, find_places
from pytest_simgate.sims.stress import World

JOINT_KEYS = ("joints_rad", "qpos", "joint_pos")
LIMIT_TOLERANCE_RAD = 1e-3
LATE_DRAWING = "drawing only when a frame is read"

Start = Callable[[Any, int], Any]  # (env, seed), in place of env.reset(seed=seed)
Transition = tuple[Any, Any, Any, Any, Mapping[str, Any]]  # as from Gymnasium's `step`


class LateFramesInDoubt(SimgateError):
    """With frames put off, a step or reset did something that the stock path has not yet done."""

    def __init__(self, oddities: set[str], state_before: Array | None) -> None:
        self.oddities, self.state_before = oddities, state_before


def core_of(env: Any) -> Any:
    return getattr(env, "unwrapped", env)


class Engine:
    is_seeded = False  # whether this engine itself makes a seed repeat in every process
    observes_joints = False  # whether joint angles are the usual state beside the frames
    can_be_freed = False  # without harm to another environment in this process

    def __init__(self, env: Any) -> None:
        self.env, self.core = env, core_of(env)
        self.stock_oddities: set[str] = set()  # which are no doing of late frames
        self.shortcuts: set[str] = set()  # the faster ways in use, which give the same bits

    @property
    def action_space(self) -> Any:
        return self.env.action_space

    def reset(self, seed: int, start: Start | None) -> tuple[Any, Mapping[str, Any]]:
        answer = start(self.env, seed) if start else self.env.reset(seed=seed)
        if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Mapping)):
            culprit = "the task's `start`" if start else "the environment's `reset`"
            raise SetupError(f"{culprit} must return (observation, info), as Gymnasium's does")
        return answer

    def step(self, action: Any) -> Transition:
        return self.env.step(action)

    def horizon(self) -> int | None:
        """From Gymnasium's TimeLimit wrapper, or else from the spec."""
        with suppress(AttributeError):
            return self.env.get_wrapper_attr("_max_episode_steps")
        spec = getattr(self.env, "spec", None)
        return spec and spec.max_episode_steps

    def control_hz(self) -> float | None:
        return getattr(self.core, "metadata", {}).get("render_fps")

    def places(self, observation: Any) -> dict[str, Place]:
        """Where each camera's frame is in an observation."""
        return find_places(observation)

    def unbatched(self, value: Any) -> Array:
        return trees.as_array(value).copy()  # an environment may write into its buffers again

    def joint_limits_rad(self) -> Array | None:
        """A row of low and high for each joint."""
        limits = getattr(self.core, "joint_limits_rad", None)
        return None if limits is None else np.asarray(limits)

    def joints_rad(self, observation: Any) -> Array | None:
        named = {path[-1]: leaf for path, leaf in trees.leaves(observation) if path}
        return next((self.unbatched(named[key]) for key in JOINT_KEYS if key in named), None)

    def targeted_joints(self) -> Array:
        """Where the action has the bounds of the joint at the same index, and so is its target."""
        limits_rad, space = self.joint_limits_rad(), self.action_space
        if limits_rad is None or not hasattr(space, "low"):
            return np.empty(0, int)
        bounds = np.column_stack([space.low.ravel(), space.high.ravel()])[: len(limits_rad)]
        same = np.isclose(bounds, limits_rad[: len(bounds)], rtol=0, atol=LIMIT_TOLERANCE_RAD)
        return np.flatnonzero(same.all(axis=1))

    def hold_action(self, joints_rad: Array) -> Array | None:
        """The action that keeps this pose, where every action is an absolute joint target."""
        size = len(self.targeted_joints())
        is_whole = 0 < size <= len(joints_rad) and self.action_space.shape == (size,)
        return joints_rad[:size] if is_whole else None

    def arm(self) -> Arm | None:
        return None

    def tool_m(self) -> Array:
        """Where the simulator has `arm()`'s tool link, in the frame of its root."""
        raise NotImplementedError

    def physical_state(self) -> Array | None:
        return self._own("physical_state")

    def conditions(self) -> Array | None:
        """The numbers that domain randomisation may move."""
        return self._own("conditions")

    def can_mask(self, camera: str) -> bool:
        return hasattr(self.core, "arm_mask")

    def arm_mask(self, camera: str, frame: Array) -> Array:
        """Of the camera that has just given `frame`."""
        return np.array(self.core.arm_mask(camera))

    def picture(self) -> Array | None:
        """A view for the video of a task that has no camera."""
        if "rgb_array" not in getattr(self.core, "metadata", {}).get("render_modes", ()):
            return None
        mode, self.core.render_mode = self.core.render_mode, "rgb_array"
        try:
            return np.array(self.core.render())
        finally:
            self.core.render_mode = mode

    def switch_lights_off(self) -> bool:
        """Leave only the ambient light, and say whether that was possible."""
        self._own("switch_lights_off")
        return hasattr(self.core, "switch_lights_off")

    def world(self, objects: Sequence[str]) -> World | None:
        """The masses of these bodies, and all frictions, to be put under stress."""
        return None

    def _own(self, method: str) -> Array | None:
        found = getattr(self.core, method, None)
        return None if found is None else np.array(found())
