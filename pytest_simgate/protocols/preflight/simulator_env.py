"""A Simulator behind Gymnasium's interface, which is the one that the probes speak."""

from typing import Any

import gymnasium as gym
import numpy as np

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.drivers import action_limits
from pytest_simgate.rollout.observation import Array


class SimulatorEnv(gym.Env[dict[str, Array], Array]):
    def __init__(self, simulator: Any, seed: int) -> None:
        self._simulator = simulator
        simulator.reset(seed)
        seen = simulator.observe()
        if (limits := action_limits(seen)) is None:
            raise SetupError(
                "the preflight must know what an action is: put joint_limits_rad or "
                "action_limits among the simulator's facts"
            )
        self.action_space = gym.spaces.Box(*limits.T, dtype=limits.dtype)
        if "joint_limits_rad" in seen.facts:
            self.joint_limits_rad = limits

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._simulator.reset(seed)
        return self._sense()

    def step(self, action: Array) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        over = self._simulator.step(action)
        observation, info = self._sense()
        return observation, 0.0, over, False, info

    def physical_state(self) -> Array:
        return np.asarray(self._simulator.state())

    def _sense(self) -> tuple[dict[str, Array], dict[str, Any]]:
        seen, success = self._simulator.observe(), getattr(self._simulator, "success", None)
        info = {**seen.facts, **({} if success is None else {"success": success})}
        return {"joints_rad": seen.joints_rad, **seen.images}, info
