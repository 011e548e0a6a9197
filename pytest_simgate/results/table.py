"""Records looked up by cell, and the intervals that recipes make of them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.design.design import Case, Design
from pytest_simgate.design.levels import format_seeds
from pytest_simgate.errors import DesignError, SimgateError, hide_our_frames, unknown
from pytest_simgate.results import pairing
from pytest_simgate.results.recipe import Column, IntervalRecipe
from pytest_simgate.results.record import Metric, Record
from pytest_simgate.stats import intervals, ranks
from pytest_simgate.stats.base import Interval

__tracebackhide__ = hide_our_frames
HASHES = ("trace_sha256", "start_sha256")
_CELLS_KEPT = 1024


class Incomplete(SimgateError):
    """Data that the design promises is not there."""


class Table:
    def __init__(self, designs: Mapping[str, Design], records: Iterable[Record] = ()) -> None:
        self.designs = designs
        self._counted: dict[Case, Record] = {}
        self.add(records)
        # Many gates read the same cells. A cell that lacks a record raises, so is never kept.
        self._records = lru_cache(_CELLS_KEPT)(self._look_up)
        self.values = lru_cache(_CELLS_KEPT)(self._values)

    def add(self, records: Iterable[Record]) -> None:
        self._counted.update((record.case, record) for record in records if record.status == "ok")

    def seeds(self, column: Column) -> list[int]:
        return sorted(self.designs[column.experiment].seeds[: column.seed_count])

    def metrics(self, case: Case) -> dict[str, Metric]:
        if case not in self._counted:
            raise Incomplete(f"{case} has no result")
        return dict(self._counted[case].metrics)

    def _look_up(self, cell: Column) -> list[Record]:
        cases = [cell.case(seed) for seed in self.seeds(cell)]
        if absent := [case.seed for case in cases if case not in self._counted]:
            raise Incomplete(f"{cell.cell} has no result for seeds {format_seeds(absent)}")
        return [self._counted[case] for case in cases]

    def records(self, column: Column) -> list[Record]:
        return self._records(replace(column, metric="", cluster_by=None))

    def _values(self, column: Column) -> NDArray[Any]:
        """The column in ascending seed order. No seed is ever dropped."""
        records = self.records(column)
        is_hash = column.metric in HASHES
        values = [(vars(each) if is_hash else each.metrics).get(column.metric) for each in records]
        lacking = [each.seed for each, value in zip(records, values, strict=True) if value is None]
        if len(lacking) == len(records):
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

    def compute(self, recipe: IntervalRecipe) -> Interval:
        operation, columns, confidence = recipe.operation, recipe.columns, recipe.confidence
        values = [self.values(column) for column in columns]
        labels = [self._clusters(column) for column in columns]
        design = self.designs[columns[0].experiment]
        if design.methods > 1 and operation in ("difference", "ratio", "auroc_difference"):
            labels[0] = pairing.shared_clusters(labels[0], labels[1])
            if not design.starts_differ:
                pairing.require_same_starts(*map(self.records, columns[:2]))
        if operation in ("mean", "difference", "ratio"):
            if design.methods > 1:
                kept = pairing.distinct_episodes(list(map(self.records, columns)), values)
                values = [each[kept] for each in values]
                labels = [each if each is None else each[kept] for each in labels]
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
        return self.values(replace(column, metric=column.cluster_by)) if column.cluster_by else None
