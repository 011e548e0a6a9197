"""Two "checkpoints" for Gymnasium's Reacher, which needs `gymnasium[mujoco]`. Yours go here."""

from collections.abc import Callable
from typing import Any

import numpy as np

import pytest_simgate as simgate

LINKS_M = np.array([0.1, 0.11])
GAINS = {"old": 20.0, "new": 40.0}
DAMPING = 0.04


def load(checkpoint: str) -> Callable[[simgate.Observation], Any]:
    gain = GAINS[checkpoint]  # load your weights here

    def act(observation: simgate.Observation) -> Any:
        raw = observation.raw  # exactly what env.step returned
        headings_rad = np.cumsum(np.arctan2(raw[2:4], raw[0:2]))
        swings_m = LINKS_M * np.array([-np.sin(headings_rad), np.cos(headings_rad)])
        jacobian_m = np.column_stack([swings_m.sum(axis=1), swings_m[:, 1]])
        return np.clip(-gain * jacobian_m.T @ raw[8:10] - DAMPING * raw[6:8], -1, 1)

    return act
