"""Records looked up by cell, and the recipes that turn them into intervals.

A recipe is plain JSON, so that any estimate can be computed again from episodes.jsonl alone.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.design.design import ONLY_LEVEL, Case, Design
from pytest_simgate.design.levels import format_seeds
from pytest_simgate.errors import DesignError, SimgateError, hide_our_frames, unknown
from pytest_simgate.results.record import Metric, Record
from pytest_simgate.stats import intervals, ranks
from pytest_simgate.stats.base import Interval

__tracebackhide__ = hide_our_frames
HASHES = ("trace_sha256", "start_sha256")


class Incomplete(SimgateError):
    """Data that the design promises is not there."""


class Column(NamedTuple):
    """One metric of one cell, over the first `seed_count` seeds of the design."""

    experiment: str
    metric: str
    arm: str
    tier: str
    seed_count: int
    cluster_by: str | None = None

    @property
    def cell(self) -> str:
        levels = [level for level in (self.tier, self.arm) if level != ONLY_LEVEL]
        return "/".join(levels) or self.experiment


class Recipe(TypedDict):
    operation: str
    columns: list[dict[str, Any]]  # of Column
    confidence: float


class Table:
    def __init__(self, designs: Mapping[str, Design], records: Iterable[Record]) -> None:
        self.designs = designs
        self._counted = {record.case: record for record in records if record.status == "ok"}

    def seeds(self, column: Column) -> list[int]:
        return sorted(self.designs[column.experiment].seeds[: column.seed_count])

    def metrics(self, case: Case) -> dict[str, Metric]:
        if case not in self._counted:
            raise Incomplete(f"{case} has no result")
        return dict(self._counted[case].metrics)

    def values(self, column: Column) -> NDArray[Any]:
        """The column in ascending seed order. No seed is ever dropped."""
        cases = [Case(column.experiment, s, column.arm, column.tier) for s in self.seeds(column)]
        if absent := [case.seed for case in cases if case not in self._counted]:
            raise Incomplete(f"{column.cell} has no result for seeds {format_seeds(absent)}")
        records = [self._counted[case] for case in cases]
        is_hash = column.metric in HASHES
        values = [(vars(each) if is_hash else each.metrics).get(column.metric) for each in records]
        lacking = [case.seed for case, value in zip(cases, values, strict=True) if value is None]
        if len(lacking) == len(cases):
            if is_hash:
                raise DesignError(f"{column.cell} has no traces: call record.trace in its cases")
            recorded = {name for record in records for name in record.metrics}
            raise unknown("metric", column.metric, sorted(recorded))
        if lacking:
            raise Incomplete(
                f"{column.cell} did not record {column.metric} for seeds {format_seeds(lacking)}"
            )
        if len({isinstance(value, bool) for value in values}) > 1:
            raise DesignError(f"{column.metric} mixes bools and numbers: record it as one type")
        return np.array(values)

    def compute(self, recipe: Recipe) -> Interval:
        columns = [Column(**column) for column in recipe["columns"]]
        values = [self.values(column) for column in columns]
        labels = [self._clusters(column) for column in columns]
        operation, confidence = recipe["operation"], recipe["confidence"]
        if operation in ("mean", "difference", "ratio"):
            method = getattr(intervals, operation)
            return method(*values, confidence=confidence, clusters=labels[0])
        if operation in ("auroc", "auroc_difference"):
            method = getattr(ranks, operation)
            return method(
                *values, confidence=confidence, clusters=labels[0], reference_clusters=labels[-1]
            )
        if operation == "dose_response":
            arms = (len(columns) - 3) // 2
            return ranks.dose_response(
                values[:arms],
                values[arms:-3],
                values[-3],
                values[-2],
                values[-1],
                confidence=confidence,
                clusters=labels[arms],
                target_clusters=labels[-3],
                reference_clusters=labels[-2],
                target_reference_clusters=labels[-1],
            )
        raise DesignError(f"unknown operation {operation!r} in an estimate's recipe")

    def _clusters(self, column: Column) -> NDArray[Any] | None:
        return self.values(column._replace(metric=column.cluster_by)) if column.cluster_by else None
