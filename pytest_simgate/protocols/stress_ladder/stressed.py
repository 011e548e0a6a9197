"""A task and its policy under stress, and the proof that the stress applied."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, astuple, replace
from functools import cached_property
from typing import Any

from pytest_simgate import Case, Recorder, Results, Task
from pytest_simgate.errors import SetupError
from pytest_simgate.protocols.base import GivenPolicy, TaskProtocol
from pytest_simgate.protocols.stress_ladder.ladder import Ladder
from pytest_simgate.rollout.episode import Episode, run_episode
from pytest_simgate.rollout.observation import Array
from pytest_simgate.rollout.replay import Trace
from pytest_simgate.sims.film import film
from pytest_simgate.sims.stress import Stress

TOLERANCE = 1e-5  # PhysX works in single precision
_LIMITS = [
    "Simulation only: a simulator's contacts are not a real gripper's.",
    "Retention is relative to the task's own nominal success, so it does not rank tasks.",
]


class Stressed(TaskProtocol):
    def __init__(
        self,
        name: str,
        seeds: Iterable[int],
        task: Task,
        policies: dict[str, GivenPolicy],
        *,
        ladder: Ladder,
        objects: Sequence[str],
        limits: Iterable[str],
        **design: Any,
    ) -> None:
        super().__init__(
            name, seeds, task, policies, film=self._film, limits=[*_LIMITS, *limits], **design
        )
        self.task, self.ladder, self._objects = task.apart(), ladder, objects
        self.freeze(ranges=ladder.tiers, control=astuple(ladder.control), objects=objects)

    @cached_property
    def _simulator(self) -> Any:
        simulator = self.task.simulator
        if hasattr(simulator, "prepare_stress"):
            simulator.prepare_stress(self._objects)
        elif not hasattr(simulator, "applied"):
            raise SetupError(
                f"{self.task.name} cannot be put under stress: its Simulator needs `stress`, "
                "which the next reset takes up, and `applied()`"
            )
        return simulator

    def run(self, seed: int, stress: Stress) -> Episode:
        simulator = self._simulator
        simulator.stress = stress
        episode = self.require(run_episode(self.task, self.policy(), seed), ["success"])
        applied = simulator.applied()
        as_asked = math.isclose(applied.mass_scale, stress.mass, rel_tol=TOLERANCE) and (
            math.isclose(applied.friction_scale, stress.friction, rel_tol=TOLERANCE)
            or not applied.touched
        )
        metrics = {**episode.metrics, **asdict(applied), "stress_applied": as_asked}
        if hasattr(simulator, "stock_reason"):
            metrics["fast_step"] = simulator.stock_reason is None
        return replace(episode, metrics=metrics)

    def record(self, record: Recorder, seed: int, stress: Stress) -> Episode:
        record.episode(episode := self.run(seed, stress), stress=astuple(stress))
        return episode

    def _film(self, case: Case, trace: Trace) -> Iterator[Array]:
        self._simulator.stress = Stress(*trace.get("stress", ()))
        return film(self.task, case.seed, trace, cameras=lambda names: names[:1])


def assert_stress_applied(results: Results, tiers: Iterable[str], arm: str | None = None) -> None:
    """The solver used the mass asked for, and the friction wherever a contact could show it."""
    for tier in tiers:
        applied = results.sample("stress_applied", arm=arm, tier=tier)
        if not applied.values.all():
            results.note(
                "The solver used another mass or friction than was set. Look for code in the "
                "environment's step that writes them, and move it to its reset."
            )
        assert applied.all()
    if untouched := untouched_tiers(results, tiers, arm):
        results.note(
            f"Nothing rubbed on an object at {', '.join(untouched)}: friction is not asked."
        )


def untouched_tiers(results: Results, tiers: Iterable[str], arm: str | None = None) -> list[str]:
    return [t for t in tiers if not results.sample("touched", arm=arm, tier=t).values.any()]


def friction_gap(results: Results, tiers: Iterable[str], arm: str | None = None) -> list[str]:
    untouched = untouched_tiers(results, tiers, arm)
    return [f"friction, since nothing rubbed on an object at {', '.join(untouched)}"] * bool(
        untouched
    )
