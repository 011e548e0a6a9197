"""An experiment as plain data: what workers send, run folders store and registrations freeze."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from pytest_simgate.errors import DesignError, unknown

ONLY_LEVEL = "default"  # the arm or tier of an experiment that declares none
DECLARED_FILM = "(the suite's)"  # a callable, which only the suite can give again
FINAL_STAGE = "main"  # holds `Experiment.gate`s, and every case when no stage is declared
# The edition of the statistics. A stored run is checked by its own, which is 1 in release 0.1.0.
METHODS = 2


class Case(NamedTuple):
    """One seed × arm × tier: one pytest item and one episode."""

    experiment: str
    seed: int
    arm: str
    tier: str

    @property
    def label(self) -> str:
        """The name within its experiment, as in the pytest id."""
        levels = [level for level in (self.tier, self.arm) if level != ONLY_LEVEL]
        return "-".join([*levels, f"seed{self.seed}"])

    def __str__(self) -> str:
        return f"{self.experiment}/{self.label}"


class Verdict(NamedTuple):
    """A finding: a name for programs, and a sentence for people that opens with the answer."""

    name: str
    sentence: str = ""


@dataclass(frozen=True)
class Sequential:
    """Try the gates after each batch of seeds, and stop when more seeds could change none.

    The seeds are taken in a fixed shuffled order, so the decision never depends on `-n` or timing.
    Intervals are widened to hold at every look at once, and p-values are not adjusted. Cases after
    the stop are skipped as "not needed". The experiment is one stage: put other stages in other
    experiments, and order them with `after`.

    - A check on a number passes early only if its metric has `bounds`. Without them it may fail
      early, but holds only at the cap. So does one on clusters or an AUROC.
    - An exact check, and a gate that reads `.values` or `metrics(...)`, gets every seed unless it
      fails first.
    - A margin on a difference or ratio fails its gate once a change for the worse is shown and the
      margin is out of reach. The check itself stays inconclusive, since the change may be smaller
      than the margin.
    - Any other check that is undecided at the cap, or has no real prospect by then, is
      inconclusive.

    Args:
        look_every, first_look: The seeds between looks, and before the first.
        stop_at_first_failure: Stop as soon as one gate fails.
        by_cell: Each cell stops once no undecided check needs it, or a gate leaves its arm out of
            `results.keep_running`. A comparison uses the seeds that both sides have. Each tier
            starts at another place in the seeds, so tiers do not pair with each other.
        horizon: A decision is likely within this many seeds, so a far larger cap should cost
            little.
    """

    look_every: int = 10
    first_look: int = 20
    stop_at_first_failure: bool = False
    by_cell: bool = False
    horizon: int | None = None

    def __post_init__(self) -> None:
        if min(self.look_every, self.first_look, 1 if self.horizon is None else self.horizon) < 1:
            raise DesignError(
                "look_every, first_look and horizon count seeds, so must be at least 1"
            )


@dataclass(frozen=True)
class StageDesign:
    experiment: str
    name: str
    cells: list[tuple[str, str]]  # (arm, tier)
    seed_count: int  # a prefix of the experiment's seeds
    after: list[str]  # keys of the stages whose gates must pass first
    reads: list[str]  # keys of the stages that must end first, whatever their gates say
    conditional: bool

    @property
    def key(self) -> str:
        return f"{self.experiment}/{self.name}"


@dataclass(frozen=True)
class Design:
    name: str
    seeds: list[int]
    arms: list[str]
    tiers: list[str]
    stages: list[StageDesign]
    follows: dict[str, str] = field(default_factory=dict)
    sequential: Sequential | None = None
    burned_seeds: list[int] = field(default_factory=list)
    budget_episodes: int | None = None
    question: str = ""
    limits: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    film: str | None = None
    baseline_arms: list[str] = field(default_factory=list)
    starts_differ: bool = False
    timings: list[str] = field(default_factory=list)
    bounds: dict[str, tuple[float, float]] = field(default_factory=dict)
    methods: int = 1
    titles: dict[str, str] = field(default_factory=dict)  # for people, by name
    decides: list[str] = field(default_factory=list)  # what a green run means, and a red one

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Design":
        stages = [
            StageDesign(**{**stage, "cells": [tuple(cell) for cell in stage["cells"]]})
            for stage in fields["stages"]
        ]
        sequential = fields["sequential"] and Sequential(**fields["sequential"])
        bounds = {metric: tuple(ends) for metric, ends in fields.get("bounds", {}).items()}
        return cls(**{**fields, "stages": stages, "sequential": sequential, "bounds": bounds})

    def title(self, name: str) -> str:
        return self.titles.get(name, name)

    @property
    def looks(self) -> list[int]:
        """How many seeds are in at each look. The last is the cap."""
        rule, cap = self.sequential, len(self.seeds)
        return [*range(rule.first_look, cap, rule.look_every), cap] if rule else [cap]

    def look_at(self, seed_count: int) -> int:
        """The index of the first look that has this many seeds."""
        return bisect_left(self.looks, seed_count)

    def seed_order(self, tier: str) -> list[int]:
        """Tiers that stop apart start apart too, as tasks that share a seed may share its luck."""
        if not (self.sequential and self.sequential.by_cell):
            return self.seeds
        start = self.tiers.index(tier) * len(self.seeds) // len(self.tiers)
        return self.seeds[start:] + self.seeds[:start]

    @property
    def case_count(self) -> int:
        return sum(len(stage.cells) * stage.seed_count for stage in self.stages)

    def cases(self, stage: StageDesign, seed_count: int | None = None) -> Iterator[Case]:
        orders = {tier: self.seed_order(tier) for tier in self.tiers}
        for place in range(min(seed_count or stage.seed_count, len(self.seeds))):
            for arm, tier in stage.cells:
                yield Case(self.name, orders[tier][place], arm, tier)

    def judged_in(self, key: str) -> list[StageDesign]:
        """The stages whose every case the gates of stage `key` need."""
        own = [stage for stage in self.stages if stage.key == key]
        return self.stages if own[0].name == FINAL_STAGE else own

    def cells_judged_in(self, key: str) -> list[tuple[str, str]]:
        return [cell for stage in self.judged_in(key) for cell in stage.cells]

    def stage_of(self, arm: str, tier: str) -> StageDesign:
        for stage in self.stages:
            if (arm, tier) in stage.cells:
                return stage
        cells = [" × ".join(cell) for stage in self.stages for cell in stage.cells]
        raise unknown("cell", f"{arm} × {tier}", cells)


def stage_ancestry(designs: Mapping[str, Design]) -> dict[str, list[str]]:
    """Map each stage's key, in an order they can run in, to the stages that must end before it."""
    parents: dict[str, list[str]] = {}
    for design in designs.values():
        for stage in design.stages:
            siblings = [other.key for other in design.stages if other is not stage]
            parents[stage.key] = stage.after + stage.reads + siblings * (stage.name == FINAL_STAGE)
    try:
        order = list(TopologicalSorter(parents).static_order())
    except CycleError as cycle:
        raise DesignError(
            f"stages wait on each other in a cycle: {' → '.join(cycle.args[1])}. "
            f"Remove one `after`; valid stages: {', '.join(parents)}"
        ) from None
    ancestry: dict[str, list[str]] = {}
    for key in order:
        inherited = {older for parent in parents[key] for older in (parent, *ancestry[parent])}
        ancestry[key] = [older for older in ancestry if older in inherited]
    return ancestry
