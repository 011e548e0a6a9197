"""A slider that must stop under a bright column, which only its cameras show."""

from pathlib import Path

import gymnasium as gym
import numpy as np

TICKS = 100
LATE_GAIN = 1.0  # from tick 75


class Strip(gym.Env):
    action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, also=None, shift_file=None):
        self._also = also
        self._shift = int(Path(shift_file).read_text()) if shift_file else 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tick, self.goal = 0, int(self.np_random.integers(4, 16))
        self.at = self.np_random.random()  # or there would be only twelve episodes
        return self._observation(), {}

    def step(self, action):
        self.tick += 1
        self.at += float(action[0]) * (LATE_GAIN if self.tick > 75 else 1)
        info = {"success": abs(self.at - self.goal) < 0.5}
        return self._observation(), 0.0, False, self.tick == TICKS, info

    def _observation(self):
        wrist, top = np.zeros((2, 16, 24, 3), np.uint8)
        wrist[:, self.goal + self._shift], top[:8] = 255, 200
        more = {"copy": wrist.copy(), "grey": wrist[..., 0].copy()}
        seen = {"wrist": wrist, "top": top, "at": np.array([self.at])}
        return seen | ({self._also: more[self._also]} if self._also else {})


def load(reads="wrist"):
    def act(observation):
        raw = observation.raw
        column = np.atleast_3d(raw[reads])[0, :, 0].argmax() if reads != "nothing" else 9
        return (column - raw["at"]).clip(-1, 1) * raw["top"].any()

    return act
