"""One metric of one cell, and the estimates made from it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.design.levels import format_seeds
from pytest_simgate.errors import DesignError, hide_our_frames
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.results.recipe import Column, Recipe
from pytest_simgate.results.table import HASHES
from pytest_simgate.stats.base import checked_confidence
from pytest_simgate.stats.estimate import Check, Estimate
from pytest_simgate.stats.uncalled import methods_have_no_truth

__tracebackhide__ = hide_our_frames


@methods_have_no_truth
class Sample:
    """One metric of one cell. Two samples always pair by seed.

    Identical episodes count once. If seeds give the same trace and value, as when a simulator runs
    out of starts, the sample is thinned evenly to the number of different episodes. So `n` falls, a
    frequent episode keeps its weight, and a note says so. An exact check gets the note alone. Any
    `confidence` must be above 0.5.

    Attributes:
        values, seeds: In ascending seed order.
    """

    def __init__(self, column: Column, evidence: Evidence) -> None:
        self.column = column
        self._evidence = evidence
        self.seeds = evidence.table.seeds(column)
        self._values = evidence.table.values(column)
        evidence.arms_read.add((column.experiment, column.arm))

    @cached_property
    def values(self) -> NDArray[Any]:
        self._evidence.read_raw_values |= self.column.is_cut
        return self._values.copy()

    @staticmethod
    def aligned(samples: Sequence["Sample"]) -> list["Sample"]:
        """Cells that a sequential rule stopped at different looks are cut to the earliest."""
        shortest = min(samples, key=len).column
        if not shortest.is_cut:
            return list(samples)
        count = shortest.seed_count
        return [
            each
            if len(each) == count
            else Sample(replace(each.column, seed_count=count, is_cut=True), each._evidence)
            for each in samples
        ]

    def __len__(self) -> int:
        return len(self.seeds)

    def __repr__(self) -> str:
        return f"<{self.column.metric} of {self.column.cell}, n={len(self)}>"

    def __bool__(self) -> bool:
        raise TypeError("a sample has no truth value: use .all(), .identical_to() or .mean()")

    def first(self, seed_count: int) -> "Sample":
        """The same sample over the first seeds of the design."""
        if seed_count < 1:
            raise DesignError(f"first({seed_count}) would be empty: ask for at least one seed")
        if seed_count > len(self):
            return self
        return Sample(replace(self.column, seed_count=seed_count, is_cut=False), self._evidence)

    def mean(self, *, confidence: float = 0.95) -> Estimate:
        """The mean, which for bools is a rate."""
        return self._estimate("mean", [], self.column.cell, confidence)

    def difference(self, other: "Sample", *, confidence: float = 0.95) -> Estimate:
        """The mean of this sample minus `other`."""
        ours, theirs = self.aligned([self, other])
        return ours._estimate("difference", [theirs], ours._versus("−", theirs), confidence)

    def ratio(self, other: "Sample", *, confidence: float = 0.95) -> Estimate:
        """The mean of this sample over the mean of `other`."""
        ours, theirs = self.aligned([self, other])
        return ours._estimate("ratio", [theirs], ours._versus("÷", theirs), confidence)

    def auroc(self, reference: "Sample", *, confidence: float = 0.95) -> Estimate:
        """The chance that one of these values exceeds one of `reference`. Not paired."""
        return self._estimate("auroc", [reference], f"AUROC of {self.column.cell}", confidence)

    def auroc_difference(
        self, other: "Sample", reference: "Sample", *, confidence: float = 0.95
    ) -> Estimate:
        """This sample's AUROC against `reference`, minus that of `other`."""
        what = f"AUROC of {self._versus('−', other)}"
        return self._estimate("auroc_difference", [other, reference], what, confidence)

    def identical_to(self, other: "Sample") -> Check:
        """Every seed has exactly the same value in both."""
        self._require_same_seeds(other)
        claim = f"{self.column.metric}: {self.column.cell} identical to {other.column.cell}"
        return self._every_seed(claim, self._values == other._values, "identical_to", other)

    def all(self) -> Check:
        """Every seed recorded True."""
        self._require_bools()
        return self._every_seed(
            f"{self.column.metric}: {self.column.cell} always", self._values, "all"
        )

    def none(self) -> Check:
        """No seed recorded True."""
        self._require_bools()
        return self._every_seed(
            f"{self.column.metric}: {self.column.cell} never", ~self._values, "none"
        )

    def _estimate(
        self, operation: str, others: list["Sample"], what: str, confidence: float
    ) -> Estimate:
        if self.column.metric in HASHES:
            raise DesignError("traces have no mean: compare them with .identical_to")
        columns = [sample.column for sample in (self, *others)]
        label = f"{self.column.metric}: {what}"
        return self._evidence.estimate(operation, columns, label, checked_confidence(confidence))

    def _versus(self, sign: str, other: "Sample") -> str:
        ours, theirs = self.column, other.column
        self.require_pairs_with(other)
        if ours.cell == theirs.cell:
            return f"{ours.cell} {sign} its {theirs.metric}"
        metric = "" if ours.metric == theirs.metric else f" {theirs.metric}"
        same_tier = ours.tier == theirs.tier and ours.arm != theirs.arm
        return f"{ours.cell} {sign} {theirs.arm if same_tier else theirs.cell}{metric}"

    def require_pairs_with(self, other: "Sample") -> None:
        ours, theirs = self.column.experiment, other.column.experiment
        if ours != theirs:
            raise DesignError(
                f"{ours} and {theirs} are different experiments, which are never paired: "
                "make the two sides arms or tiers of one experiment"
            )
        self._require_same_seeds(other)

    def _require_same_seeds(self, other: "Sample") -> None:
        if self.seeds != other.seeds:
            raise DesignError(
                f"cannot pair seeds {format_seeds(self.seeds)} with {format_seeds(other.seeds)}: "
                "cut the longer sample with .first(n)"
            )

    def _require_bools(self) -> None:
        if self._values.dtype != bool:
            raise DesignError(f"{self.column.metric} is not a bool: read .values or use .mean()")

    def _every_seed(
        self, claim: str, agrees: NDArray[Any], operation: str, *others: "Sample"
    ) -> Check:
        seeds = [self.seeds[index] for index in np.flatnonzero(~agrees)]
        claim += f" ({len(self) - len(seeds)} of {len(self)} seeds)"
        recipe = Recipe(operation, [sample.column for sample in (self, *others)])
        return self._evidence.exact_check(claim, seeds, recipe)
