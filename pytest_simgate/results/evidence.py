"""What one gate or verdict looked at, gathered while it runs and stored with its result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pytest_simgate.design.design import Case
from pytest_simgate.results.table import Column, Recipe, Table
from pytest_simgate.stats.estimate import Check, Estimate
from pytest_simgate.stats.power import seeds_to_settle
from pytest_simgate.stats.sequential import look_confidences

SEEDS_SHOWN = 5


@dataclass
class Evidence:
    table: Table
    estimates: list[tuple[Estimate, Recipe]] = field(default_factory=list)
    exact_checks: list[tuple[Check, list[Case]]] = field(default_factory=list)  # with offenders
    exact_recipes: dict[Check, dict[str, Any]] = field(default_factory=dict)
    films: list[Case] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def estimate(
        self, operation: str, columns: Sequence[Column], label: str, confidence: float
    ) -> Estimate:
        design = self.table.designs[columns[0].experiment]
        at_this_look = confidence
        if design.sequential:
            looks = design.looks
            look = next(index for index, n in enumerate(looks) if n >= columns[0].seed_count)
            at_this_look = look_confidences(looks, confidence)[look]
        recipe = Recipe(
            operation=operation,
            columns=[column._asdict() for column in columns],
            confidence=at_this_look,
        )
        for known, known_recipe in self.estimates:
            if known_recipe == recipe:
                return known
        estimate = Estimate(**vars(self.table.compute(recipe)), label=label, confidence=confidence)
        self.estimates.append((estimate, recipe))
        return estimate

    @property
    def interval_checks(self) -> list[Check]:
        return [check for estimate, _ in self.estimates for check in estimate.checks]

    @property
    def checks(self) -> list[Check]:
        return [*self.interval_checks, *(check for check, _ in self.exact_checks)]

    def to_json(self) -> dict[str, Any]:
        return {
            "estimates": [self._estimate_json(*each) for each in self.estimates],
            "exact_checks": [
                {
                    "claim": check.claim,
                    "outcome": check.outcome,
                    "cases": [case._asdict() for case in offenders[:SEEDS_SHOWN]],
                    "recipe": self.exact_recipes[check],
                }
                for check, offenders in self.exact_checks
            ],
            "films": [case._asdict() for case in self.films],
            "notes": self.notes,
        }

    def _estimate_json(self, estimate: Estimate, recipe: Recipe) -> dict[str, Any]:
        numbers = {name: getattr(estimate, name) for name in ("point", "low", "high", "p_value")}
        return {
            "label": estimate.label,
            **{name: json_number(value) for name, value in numbers.items()},
            "n": int(estimate.n),
            "confidence": estimate.confidence,
            "method": estimate.method,
            "caveat": estimate.caveat,
            "checks": [
                {
                    "claim": check.claim,
                    "kind": check.kind,
                    "bounds": [json_number(bound) for bound in check.bounds],
                    "outcome": check.outcome,
                    "seeds_to_settle": seeds_to_settle(estimate, *check.bounds)
                    if check.outcome == "inconclusive"
                    else None,
                }
                for check in estimate.checks
            ],
            "movers": self._movers(estimate, recipe),
            "recipe": recipe,
        }

    def _movers(self, estimate: Estimate, recipe: Recipe) -> list[dict[str, Any]]:
        """The seeds that contributed most: against the claim, or else by size."""
        columns = [Column(**column) for column in recipe["columns"]]
        if recipe["operation"] not in ("mean", "difference", "ratio"):
            return []
        samples = [self.table.values(column) for column in columns]
        first = samples[0].astype(float)
        shifts = first - (samples[1] if len(samples) == 2 else first.mean())
        kinds = {check.kind for check in estimate.checks}
        harm = -shifts if kinds == {"at_least"} else shifts if kinds == {"at_most"} else abs(shifts)
        seeds = self.table.seeds(columns[0])
        return [
            {"seed": seeds[index], "values": [sample[index].item() for sample in samples]}
            for index in np.argsort(-harm, kind="stable")[:SEEDS_SHOWN]
            if harm[index] > 0
        ]


def json_number(value: float | None) -> float | None:
    """JSON has no infinity or NaN, so an open end or an undefined point is null."""
    return float(value) if value is not None and math.isfinite(value) else None
