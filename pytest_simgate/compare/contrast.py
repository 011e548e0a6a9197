"""Candidate minus baseline, for results that already exist."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.compare.outcomes import outcomes
from pytest_simgate.compare.pairing import Pairs, pair
from pytest_simgate.compare.sheet import ResultsError
from pytest_simgate.compare.sides import Side
from pytest_simgate.stats import intervals, proportions
from pytest_simgate.stats.base import Interval


@dataclass(frozen=True)
class Contrast:
    paired_by: str | None
    baseline: Interval
    candidate: Interval
    difference: Interval
    successes: bool
    better: int  # pairs in which the candidate's value is higher
    worse: int


def compare(
    baseline: Side,
    candidate: Side,
    *,
    pair_by: Sequence[str],
    cluster_by: Sequence[str],
    numbers_allowed: bool,
    decimal: str | None,
    confidence: float,
) -> Contrast:
    base, values = (
        outcomes(*side, numbers_allowed=numbers_allowed, decimal=decimal)
        for side in (baseline, candidate)
    )
    successes = base.dtype == values.dtype == bool
    if not successes:
        base, values = base.astype(float), values.astype(float)
    pairs = pair(baseline.sheet, candidate.sheet, pair_by)
    if pairs is None and baseline.sheet is candidate.sheet and not pair_by:
        pairs = Pairs("row", range(len(base)), range(len(base)))

    if pairs is None:
        from pytest_simgate.stats.unpaired import unpaired_difference  # scipy.stats is slow

        if cluster_by:
            raise ResultsError("--cluster-by needs paired episodes: give --pair-by as well")
        sides = _side(base, None, confidence), _side(values, None, confidence)
        difference = unpaired_difference(values, base, confidence=confidence)
        return Contrast(None, *sides, difference, successes, 0, 0)

    base, values = base[pairs.baseline_rows], values[pairs.candidate_rows]
    clusters = None
    if cluster_by:
        keys = zip(*map(baseline.sheet.keys, cluster_by), strict=True)
        clusters = np.array(list(map(str, keys)))[pairs.baseline_rows]
    return Contrast(
        pairs.by,
        _side(base, clusters, confidence),
        _side(values, clusters, confidence),
        intervals.difference(values, base, confidence=confidence, clusters=clusters),
        successes,
        int(np.sum(values > base)),
        int(np.sum(values < base)),
    )


def _side(values: NDArray, clusters: NDArray | None, confidence: float) -> Interval:
    interval = intervals.mean(values, confidence=confidence, clusters=clusters)
    if values.dtype != bool or clusters is not None:
        return interval
    # No gate rests on one side's rate, so it is the plain interval that other tools publish.
    low, high = proportions.wilson(values.sum(), len(values), confidence)
    return replace(interval, low=float(low), high=float(high))
