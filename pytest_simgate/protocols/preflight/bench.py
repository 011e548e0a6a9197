"""Builds a subject's variants, and runs the short episodes that the checks are made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pytest_simgate.protocols.preflight.subject import NO_CAMERAS, Subject
from pytest_simgate.rollout.drivers import Flail
from pytest_simgate.rollout.episode import ActionQueue, Episode, Policy, run_episode
from pytest_simgate.rollout.observation import Array

if TYPE_CHECKING:
    from pytest_simgate.sims.gymnasium.simulator import GymSimulator

MAX_TICKS = 1000  # no probe's episode is longer
CLIP_TICKS = 3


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
        from pytest_simgate.protocols.preflight.simulator_env import SimulatorEnv
        from pytest_simgate.sims.gymnasium.simulator import GymSimulator

        self.close()
        options = self.subject.switches[switch] if switch else {}
        built = self.subject.task.build(**options)
        is_gym = isinstance(built, GymSimulator)
        self._alive[switch] = built if is_gym else GymSimulator(SimulatorEnv(built, self.seed))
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

    def success(self, simulator: "GymSimulator") -> bool | None:
        return self.subject.task.success_in(simulator)

    @property
    def whole_ticks(self) -> int:
        """Enough for an episode to run to its end."""
        return min(self.subject.task.declared_max_ticks or MAX_TICKS, MAX_TICKS)

    def close(self) -> None:
        while self._alive:
            self._alive.popitem()[1].env.close()


def watch(
    simulator: "GymSimulator",
    policy: Policy,
    seed: int,
    ticks: int,
    read: Callable[[], Any],
    *,
    at_reset: bool = True,
) -> tuple[Episode, list[Any]]:
    """Run an episode, and call `read` at reset and after each step."""
    readings = []

    def reading_first(queue: ActionQueue) -> Array:
        if queue.tick or at_reset:
            readings.append(read())
        return queue.next_action()

    episode = run_episode(simulator, policy, seed, max_ticks=ticks, supervisor=reading_first)
    return episode, [*readings, read()]


def frames_of(simulator: "GymSimulator") -> dict[str, Array]:
    return dict(simulator.observe().images)


def frame_bytes(simulator: "GymSimulator") -> bytes:
    return b"".join(frame.tobytes() for frame in frames_of(simulator).values())


def clip(simulator: "GymSimulator", seed: int) -> Clip:
    episode, seen = watch(simulator, Flail(), seed, CLIP_TICKS, lambda: frame_bytes(simulator))
    return Clip(tuple(seen), episode.states.tobytes())
