"""What one gate or verdict looked at, gathered while it runs and stored with its result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pytest_simgate.design.design import Case
from pytest_simgate.results.computing import compute, holds_at_every_look
from pytest_simgate.results.pairing import distinct_episodes
from pytest_simgate.results.recipe import OVER_TIERS, Column, IntervalRecipe, Recipe
from pytest_simgate.results.summary import (
    CaseEntry,
    CheckEntry,
    EstimateEntry,
    ExactCheckEntry,
    Measured,
    Mover,
)
from pytest_simgate.results.table import Table
from pytest_simgate.stats.base import Interval
from pytest_simgate.stats.estimate import Check, Estimate, Outcome
from pytest_simgate.stats.power import seeds_to_settle
from pytest_simgate.stats.sequential import look_confidences

SEEDS_SHOWN = 5


@dataclass
class Evidence:
    table: Table
    waives_checks: bool = False  # in a side run, so that a gate reaches all its estimates
    estimates: list[tuple[Estimate, IntervalRecipe]] = field(default_factory=list)
    exact_checks: list[tuple[Check, ExactCheckEntry]] = field(default_factory=list)
    films: list[Case] = field(default_factory=list)
    decisive: list[Estimate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    arms_read: set[tuple[str, str]] = field(default_factory=set)  # each with its experiment
    read_raw_values: bool = False
    wanted_arms: list[str] | None = None  # see Results.keep_running
    used_reason: bool = False

    def estimate(
        self, operation: str, columns: Sequence[Column], label: str, confidence: float
    ) -> Estimate:
        design = self.table.designs[columns[0].experiment]
        at_this_look, is_provisional = confidence, False
        if design.sequential:
            is_anytime = holds_at_every_look(self.table, operation, list(columns))
            is_provisional = columns[0].is_cut and not is_anytime
            # One that can hold only at the last look has spent nothing before it.
            if is_anytime or is_provisional:
                look = design.look_at(columns[0].seed_count)
                at_this_look = look_confidences(
                    design.looks, confidence, design.sequential.horizon
                )[look]
        recipe = IntervalRecipe(operation, list(columns), at_this_look)
        for known, known_recipe in self.estimates:
            if known_recipe == recipe:
                return known
        interval = vars(replace(compute(self.table, recipe), is_provisional=is_provisional))
        estimate = Estimate(
            **interval, label=label, confidence=confidence, waives_checks=self.waives_checks
        )
        self.estimates.append((estimate, recipe))
        if is_provisional:
            self.notes.append(f"{label}: without bounds, no check holds before the last seed.")
        counted = (
            {each.tier: each for each in columns}.values()
            if operation in OVER_TIERS
            else columns[:1]
        )
        if estimate.n < (seed_count := sum(each.seed_count for each in counted)):
            self.notes.append(
                f"{label}: {seed_count} seeds gave only {estimate.n} different episodes, and "
                "count as that many. Does the task ignore its seed, or run out of starts?"
            )
        return estimate

    def exact_check(self, claim: str, breaking_seeds: Sequence[int], recipe: Recipe) -> Check:
        so_far: Outcome = "inconclusive" if recipe.columns[0].is_cut else "holds"
        check = Check(claim, "fails" if breaking_seeds else so_far, waived=self.waives_checks)
        records, values = self.table.records(first := recipe.columns[0]), self.table.values(first)
        if (distinct := distinct_episodes([records], [values])) < len(records):
            self.notes.append(
                f"The {len(records)} seeds of {first.cell} gave only {distinct} different episodes."
            )
        cases = [CaseEntry(*recipe.columns[0].case(seed)) for seed in breaking_seeds[:SEEDS_SHOWN]]
        self.exact_checks.append((check, ExactCheckEntry(claim, check.outcome, cases, recipe)))
        return check

    def has_read(self, experiment: str) -> bool:
        return any(name == experiment for name, _ in self.arms_read)

    @property
    def interval_checks(self) -> list[Check]:
        return [check for estimate, _ in self.estimates for check in estimate.checks]

    @property
    def checks(self) -> list[Check]:
        return [*self.interval_checks, *(check for check, _ in self.exact_checks)]

    def measured(self) -> Measured:
        places = {each: place for place, each in enumerate(dict.fromkeys(self.decisive))}
        estimates = sorted(self.estimates, key=lambda each: places.get(each[0], len(places)))
        return Measured(
            [self._estimate_entry(*each) for each in estimates],
            [entry for _, entry in self.exact_checks],
            [CaseEntry(*case) for case in self.films],
            self.notes,
        )

    def _estimate_entry(self, estimate: Estimate, recipe: IntervalRecipe) -> EstimateEntry:
        # More seeds are no remedy where a rule chose how many, where they repeat episodes, or
        # where it is clusters that are few.
        column = recipe.columns[0]
        is_fixed = not self.table.designs[column.experiment].sequential
        can_grow = is_fixed and estimate.n >= column.seed_count and not column.cluster_by
        checks = [_check_entry(check, estimate, can_grow) for check in estimate.checks]
        movers = self._movers(estimate, recipe)
        confidence = estimate.confidence
        entry = estimate_entry(estimate.label, estimate, confidence, recipe, checks, movers)
        return replace(entry, is_decisive=estimate in self.decisive)

    def _movers(self, estimate: Estimate, recipe: Recipe) -> list[Mover]:
        """The seeds that contributed most: against the claim, or else by size."""
        if recipe.operation not in ("mean", "difference", "ratio"):
            return []
        samples = [self.table.values(column) for column in recipe.columns]
        first = samples[0].astype(float)
        shifts = first - (samples[1] if len(samples) == 2 else first.mean())
        kinds = {check.kind for check in estimate.checks}
        harm = -shifts if kinds == {"at_least"} else shifts if kinds == {"at_most"} else abs(shifts)
        seeds = self.table.seeds(recipe.columns[0])
        return [
            Mover(seeds[index], [sample[index].item() for sample in samples])
            for index in np.argsort(-harm, kind="stable")[:SEEDS_SHOWN]
            if harm[index] > 0
        ]


def estimate_entry(
    label: str,
    interval: Interval,
    confidence: float,
    recipe: IntervalRecipe,
    checks: list[CheckEntry],
    movers: list[Mover],
) -> EstimateEntry:
    return EstimateEntry(
        label=label,
        point=json_number(interval.point),
        low=json_number(interval.low),
        high=json_number(interval.high),
        p_value=json_number(interval.p_value),
        n=int(interval.n),
        confidence=confidence,
        method=interval.method,
        caveat=interval.caveat,
        checks=checks,
        movers=movers,
        recipe=recipe,
    )


def _check_entry(check: Check, estimate: Estimate, can_grow: bool) -> CheckEntry:
    bounds = [json_number(bound) for bound in check.bounds]
    seeds = (
        seeds_to_settle(estimate, *check.bounds)
        if can_grow and check.outcome == "inconclusive"
        else None
    )
    return CheckEntry(check.claim, check.kind, bounds, check.outcome, seeds)


def json_number(value: float | None) -> float | None:
    """JSON has no infinity or NaN, so an open end or an undefined point is null."""
    return float(value) if value is not None and math.isfinite(value) else None
