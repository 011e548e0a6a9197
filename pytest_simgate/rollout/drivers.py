"""Policies that need no skill, for probing a simulator. Each goes by the observation's facts."""

import numpy as np

from pytest_simgate.rollout.episode import Policy
from pytest_simgate.rollout.observation import Array, Observation

CLUMSINESS = 0.07  # of an action's range
_HELD_TICKS = 10


def action_limits(observation: Observation) -> Array | None:
    """A row of low and high for each entry of an action, where the simulator states them."""
    facts = observation.facts
    limits = facts.get("action_limits", facts.get("joint_limits_rad"))
    return None if limits is None else np.asarray(limits)


def takes_joint_targets(observation: Observation) -> bool:
    return "hold_action" in observation.facts or "joint_limits_rad" in observation.facts


def pose_as_setpoint(observation: Observation) -> Array:
    """The joint targets that would keep the arm where it is."""
    return np.array(observation.facts.get("hold_action", observation.joints_rad))


class Idle:
    """Does nothing: joint targets stay at the starting pose, and other actions at zero.

    Where the simulator does not say what an action is, `like` is asked once for its size.
    """

    def __init__(self, like: Policy | None = None) -> None:
        self._like = like
        self._chunk: Array | None = None

    def reset(self, seed: int) -> None:
        self._chunk = None

    def __call__(self, observation: Observation) -> Array:
        if self._chunk is None:
            self._chunk = np.tile(self.action(observation), (_HELD_TICKS, 1))
        return self._chunk

    def action(self, observation: Observation) -> Array:
        if takes_joint_targets(observation):
            return pose_as_setpoint(observation)
        if (limits := action_limits(observation)) is not None:
            return np.clip(0, *limits.T)
        assert self._like, "nothing says how large an action is"
        return np.zeros_like(np.array(self._like(observation), ndmin=2)[0])


class Flail:
    """Random actions, each held long enough to strike things: engines remember contacts."""

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def __call__(self, observation: Observation) -> Array:
        low, high = _finite_limits(observation).T
        if low.dtype.kind == "f":
            action = self._rng.uniform(low, high, low.shape).astype(low.dtype)
        else:
            action = self._rng.integers(low, high + 1, low.shape)
        return np.tile(action, (_HELD_TICKS, 1))


class Clumsy:
    """A policy whose every chunk is off by a random amount, so that more of the arm strikes."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        if hasattr(self._policy, "reset"):
            self._policy.reset(seed)

    def __call__(self, observation: Observation) -> Array:
        chunk = np.array(self._policy(observation), ndmin=2)
        if chunk.dtype.kind != "f":
            return chunk  # a choice among whole numbers has no near miss
        limits = action_limits(observation)
        span = np.ones(chunk.shape[1]) if limits is None else np.ptp(_finite_limits(observation), 1)
        missed = chunk + (CLUMSINESS * span * self._rng.uniform(-1, 1, len(span)))
        return (missed if limits is None else missed.clip(*limits.T)).astype(chunk.dtype)


def _finite_limits(observation: Observation) -> Array:
    limits = action_limits(observation)
    assert limits is not None, "the simulator states no limits for its actions"
    return np.nan_to_num(limits, posinf=1, neginf=-1)
