"""Faults to plant, so that a monitor has something to catch."""

from dataclasses import dataclass, replace

import numpy as np

from pytest_simgate.rollout.observation import Array, Observation


@dataclass(frozen=True)
class CommandSpike:
    """Adds `size_rad` to one joint of one tick's command, after the policy."""

    tick: int
    size_rad: float
    joint: int = 0

    def __call__(self, tick: int, proposal_rad: Array) -> Array:
        if tick == self.tick:
            proposal_rad = proposal_rad.copy()
            proposal_rad[self.joint] += self.size_rad
        return proposal_rad


class StateBias:
    """A feed that shifts the joint angles the policy reads for some chunks, counted from 1.

    The sign alternates from joint to joint and from chunk to chunk.
    """

    def __init__(self, size_rad: float = 0.35, chunks: tuple[int, ...] = (2, 3)) -> None:
        self._size_rad, self._chunks = size_rad, chunks
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._chunk = 0

    def __call__(self, observation: Observation) -> Observation:
        self._chunk += 1
        if self._chunk not in self._chunks:
            return observation
        joints_rad = observation.joints_rad
        bias_rad = self._size_rad * (-1.0) ** (self._chunk + np.arange(len(joints_rad)))
        return replace(observation, joints_rad=(joints_rad + bias_rad).astype(joints_rad.dtype))
