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
from pytest_simgate.results.recipe import Column
from pytest_simgate.results.record import Metric, Record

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
        self._values = lru_cache(_CELLS_KEPT)(self._read)

    def add(self, records: Iterable[Record]) -> None:
        self._counted.update((record.case, record) for record in records if record.status == "ok")

    def seeds(self, column: Column) -> list[int]:
        return sorted(self.designs[column.experiment].seed_order(column.tier)[: column.seed_count])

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
        return self._records(replace(column, metric="", cluster_by=None, is_cut=False))

    def values(self, column: Column) -> NDArray[Any]:
        """The column in ascending seed order. No seed is ever dropped."""
        return self._values(column)

    def _read(self, column: Column) -> NDArray[Any]:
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
