"""A Gymnasium environment behind the Simulator protocol, driven through `reset` and `step`."""

from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from pytest_simgate.rollout.observation import Array, Observation
from pytest_simgate.sims.gymnasium.engines import engine_of

MIN_FRAME_PX = 8


class GymSimulator:
    """Frames are the observation's colour pictures, and a policy's facts are the step's `info`.

    An episode depends on its seed alone only if the environment's do: the preflight checks that.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.env, self.engine = env, engine_of(env)
        # An action is an array, so a dict or tuple of them is laid end to end.
        self._nested = env.action_space.shape is None
        self.action_space: Any = env.action_space
        if self._nested:
            self.action_space = gym.spaces.flatten_space(env.action_space)

    def reset(self, seed: int) -> None:
        self.terminated = self.truncated = False
        self._keep(*self.env.reset(seed=seed))

    def step(self, action: Array) -> bool:
        shaped = np.array(action, self.action_space.dtype).reshape(self.action_space.shape)[()]
        if self._nested:
            shaped = gym.spaces.unflatten(self.env.action_space, shaped)
        observation, _, terminated, truncated, info = self.env.step(shaped)
        self.terminated, self.truncated = bool(terminated), bool(truncated)
        self._keep(observation, info)
        return self.terminated or self.truncated

    def observe(self) -> Observation:
        joints_rad, limits = self.joints_rad(), {}
        if isinstance(space := self.action_space, gym.spaces.Box):
            limits["action_limits"] = np.column_stack([space.low.ravel(), space.high.ravel()])
        return Observation(
            joints_rad=np.empty(0) if joints_rad is None else joints_rad,
            images=self.frames,
            facts={**self.info, **limits},
            task=getattr(self.env.unwrapped, "instruction", ""),
        )

    def state(self) -> Array:
        """The engine's own state, or else all that is observed but the frames."""
        if (state := self.engine.physical_state()) is not None:
            return state
        return np.hstack([[], *(each.ravel() for each in self._numbers.values())])

    def joints_rad(self) -> Array | None:
        return self.engine.joints_rad(self._numbers)

    def _keep(self, observation: Any, info: Mapping[str, Any]) -> None:
        self.info = dict(self._leaves(info))
        self.frames: dict[str, Array] = {}
        self._numbers: dict[str, Array] = {}
        for path, value in self._leaves(observation):
            if value.ndim == 3 and 3 in value.shape and sorted(value.shape)[1] >= MIN_FRAME_PX:
                name = path.removeprefix("sensor_data/").removesuffix("/rgb")
                self.frames[name or "observation"] = value
            else:
                self._numbers[path] = value

    def _leaves(self, tree: Any, path: str = "") -> Iterator[tuple[str, Array]]:
        """The numeric parts of nested dicts and tuples, by path."""
        if isinstance(tree, (Mapping, tuple)):
            for key, branch in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
                yield from self._leaves(branch, f"{path}/{key}".lstrip("/"))
        elif (value := self.engine.unbatched(tree)).dtype.kind in "biuf":
            yield path, value
