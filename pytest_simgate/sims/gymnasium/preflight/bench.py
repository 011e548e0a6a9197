"""Builds a subject's variants, and runs the short episodes that the checks are made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_simgate.rollout.episode import Episode, Policy, run_episode
from pytest_simgate.rollout.observation import Array, Observation
from pytest_simgate.sims.gymnasium.preflight.subject import NO_CAMERAS, Subject

if TYPE_CHECKING:
    from pytest_simgate.sims.gymnasium.simulator import GymSimulator

MAX_TICKS = 1000  # no probe's episode is longer
CLIP_TICKS = 3
LIMIT_TOLERANCE_RAD = 1e-3


@dataclass(frozen=True)
class Clip:
    """The bytes of an episode's first ticks."""

    frames: tuple[bytes, ...]
    states: bytes


class Bench:
    """One environment is alive at a time, since renderers share state within a process."""

    def __init__(self, subject: Subject, seed: int) -> None:
        self.subject, self.seed = subject, seed
        self.pictures: dict[str, Array] = {}
        self._alive: dict[str | None, GymSimulator] = {}
        # Kept: SAPIEN drops its shaders with the last scene, and takes seconds to compile them.
        self._first: GymSimulator | None = None

    def build(self, switch: str | None = None) -> "GymSimulator":
        """A new environment with that switch set."""
        from pytest_simgate.sims.gymnasium.simulator import GymSimulator

        self.close()
        options = self.subject.switches[switch] if switch else {}
        self._alive[switch] = GymSimulator(self.subject.make(**options))
        self._first = self._first or self._alive[switch]
        return self._alive[switch]

    def use(self, switch: str | None = None) -> "GymSimulator":
        """The same, but the last one will do if it has that switch. It is reset."""
        simulator = self._alive.get(switch) or self.build(switch)
        simulator.reset(self.seed)
        return simulator

    @property
    def blind(self) -> str | None:
        """The switch for probes that need no frames."""
        return NO_CAMERAS if NO_CAMERAS in self.subject.switches else None

    def close(self) -> None:
        while self._alive:
            self._alive.popitem()[1].env.close()


def watch(
    simulator: "GymSimulator", policy: Policy, seed: int, ticks: int, read: Callable[[], Any]
) -> tuple[Episode, list[Any]]:
    """Run an episode, and call `read` at reset and after each step."""
    readings = []

    def reading_first(plan: Any) -> Array:
        readings.append(read())
        return plan.next_action()

    episode = run_episode(simulator, policy, seed, max_ticks=ticks, supervisor=reading_first)
    return episode, [*readings, read()]


def clip(simulator: "GymSimulator", seed: int) -> Clip:
    def frames() -> bytes:
        return b"".join(frame.tobytes() for frame in simulator.frames.values())

    episode, seen = watch(simulator, Flail(simulator), seed, CLIP_TICKS, frames)
    return Clip(tuple(seen), episode.states.tobytes())


def joint_actions(simulator: "GymSimulator") -> Array:
    """Where the action has the bounds of the joint at the same index, and so is its target."""
    limits_rad, space = simulator.engine.joint_limits_rad(), simulator.action_space
    if limits_rad is None or simulator.joints_rad() is None or not hasattr(space, "low"):
        return np.empty(0, int)
    bounds = np.column_stack([space.low.ravel(), space.high.ravel()])[: len(limits_rad)]
    same = np.isclose(bounds, limits_rad[: len(bounds)], rtol=0, atol=LIMIT_TOLERANCE_RAD)
    return np.flatnonzero(same.all(axis=1))


class Idle:
    """Does nothing: joint targets stay at the starting pose, and other actions at zero."""

    def __init__(self, simulator: "GymSimulator") -> None:
        self._simulator = simulator

    def reset(self, seed: int) -> None:
        simulator, space = self._simulator, self._simulator.action_space
        self.joints = joint_actions(simulator)
        rest = np.clip(0, space.low, space.high) if hasattr(space, "low") else np.zeros(space.shape)
        self.action = np.ravel(rest + getattr(space, "start", 0)).astype(float)
        self.action[self.joints] = simulator.observe().joints_rad[self.joints]

    def __call__(self, observation: Observation) -> Array:
        return self.action.copy()


class Flail:
    """Random actions, each held long enough to strike things: engines remember contacts."""

    def __init__(self, simulator: "GymSimulator") -> None:
        self._space = simulator.action_space

    def reset(self, seed: int) -> None:
        self._space.seed(seed)

    def __call__(self, observation: Observation) -> Array:
        return np.tile(np.ravel(self._space.sample()), (10, 1))
