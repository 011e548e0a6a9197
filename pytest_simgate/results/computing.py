"""The interval that a recipe makes of the records."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.design.design import Design
from pytest_simgate.errors import DesignError, hide_our_frames
from pytest_simgate.results import pairing
from pytest_simgate.results.pairing import Labels
from pytest_simgate.results.recipe import OVER_TIERS, Column, IntervalRecipe
from pytest_simgate.results.table import Table
from pytest_simgate.stats import intervals, ranks
from pytest_simgate.stats.base import Bounds, Interval
from pytest_simgate.stats.strata import SUCCESS_BOUNDS, over_tasks

__tracebackhide__ = hide_our_frames
_OF_MEANS = ("mean", "difference", "ratio")
Values = list[NDArray[Any]]


def compute(table: Table, recipe: IntervalRecipe) -> Interval:
    operation, columns, confidence = recipe.operation, recipe.columns, recipe.confidence
    design = table.designs[columns[0].experiment]
    if operation in _OF_MEANS:
        values, clusters, _ = _rows(table, columns, renumbered=True)
        terms = {"clusters": clusters, "bounds": _bounds(table, recipe, values)}
        return getattr(intervals, operation)(*values, confidence=confidence, **terms)
    if operation in OVER_TIERS:
        tiers = dict.fromkeys(column.tier for column in columns)
        tasks = [_rows(table, [each for each in columns if each.tier == tier]) for tier in tiers]
        every = [each for values, *_ in tasks for each in values]
        return over_tasks(
            *zip(*(values for values, *_ in tasks), strict=True),
            confidence=confidence,
            bounds=_bounds(table, recipe, every),
            are_successes=all(each.dtype == bool for each in every),
            seeds=[seeds for *_, seeds in tasks],
        )
    if operation in ("auroc", "auroc_difference"):
        scores, clusters, _ = _rows(table, columns[:-1])
        real, real_clusters, _ = _rows(table, columns[-1:])
        return getattr(ranks, operation)(
            *scores,
            *real,
            confidence=confidence,
            clusters=clusters,
            reference_clusters=real_clusters,
        )
    if operation == "dose_response":
        arms = (len(columns) - 3) // 2
        groups = columns[:arms], columns[arms:-3], *([each] for each in columns[-3:])
        outcomes, scored, target, real_rows, target_real = (_rows(table, each) for each in groups)
        return ranks.dose_response(
            outcomes[0],
            scored[0],
            target[0][0],
            real_rows[0][0],
            target_real[0][0],
            confidence=confidence,
            clusters=scored[1],
            target_clusters=target[1],
            reference_clusters=real_rows[1],
            target_reference_clusters=target_real[1],
        )
    raise DesignError(f"unknown operation {operation!r} in a recipe of {design.name}")


def holds_at_every_look(table: Table, operation: str, columns: list[Column]) -> bool:
    """Only where the worst that an episode can do is known: otherwise a rare one goes unseen."""
    design = table.designs[columns[0].experiment]
    if design.methods == 1:
        return True
    if operation not in (*_OF_MEANS, *OVER_TIERS) or any(each.cluster_by for each in columns):
        return False
    bounds = _declared_bounds(design, columns, [table.values(each) for each in columns])
    return bounds is not None and (operation != "ratio" or bounds[0] >= 0)


def _rows(
    table: Table, columns: list[Column], *, renumbered: bool = False
) -> tuple[Values, Labels, NDArray[Any]]:
    """Columns that pair by seed, with their clusters and seeds, in an order that no label sets."""
    design = table.designs[columns[0].experiment]
    values = [table.values(column) for column in columns]
    seeds = np.array(table.seeds(columns[0]))
    labels = [c.cluster_by and table.values(replace(c, metric=c.cluster_by)) for c in columns]
    clusters, *others = (None if isinstance(each, str | None) else each for each in labels)
    if design.methods == 1:
        return values, clusters, seeds
    intervals.checked(list(values))
    records = [table.records(column) for column in columns]
    for their_clusters, their_records in zip(others, records[1:], strict=True):
        clusters = pairing.shared_clusters(clusters, their_clusters)
        if not design.starts_differ:
            pairing.require_same_starts(records[0], their_records)
    order = np.lexsort([each.astype(float) for each in values])
    order = pairing.thinned(order, pairing.distinct_episodes(records, values))
    if clusters is not None and renumbered:  # not where labels tie one sample to another
        _, first, index = np.unique(clusters[order], return_index=True, return_inverse=True)
        return [each[order] for each in values], first[index], seeds[order]
    return [v[order] for v in values], None if clusters is None else clusters[order], seeds[order]


def _bounds(table: Table, recipe: IntervalRecipe, values: Values) -> Bounds | None:
    """None leaves the choice of method to the data."""
    design = table.designs[recipe.columns[0].experiment]
    if design.methods == 1:
        return None
    if all(each.dtype == bool for each in values):
        # Wilson's interval and Nam and Blackwelder's are too sure of rare events for many looks.
        return SUCCESS_BOUNDS if design.sequential and recipe.operation != "difference" else None
    declared = _declared_bounds(design, recipe.columns, values)
    if declared or not design.sequential:
        return declared
    # All that can be said without them: an episode may do what any has done, or achieve nothing.
    seen = np.concatenate([[0.0], *values])
    return (float(seen.min()), float(seen.max())) if seen.any() else None


def _declared_bounds(design: Design, columns: list[Column], values: Values) -> Bounds | None:
    are_bools = all(each.dtype == bool for each in values)
    found = [SUCCESS_BOUNDS if are_bools else design.bounds.get(each.metric) for each in columns]
    if not all(found):
        return None
    return min(each[0] for each in found if each), max(each[1] for each in found if each)
