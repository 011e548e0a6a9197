"""The mean over tasks, each of which weighs the same however many episodes it has."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pytest_simgate.stats import bounded, intervals, proportions
from pytest_simgate.stats.base import Bounds, Interval, critical_z

SUCCESS_BOUNDS = (0.0, 1.0)
TASK_MARGIN = 0.40  # of success: what ten or twenty episodes of one task can rule out
_SHOWS_ITS_SPREAD = 5  # episodes
_LARGEST_Z = 8.0


def default_task_margin(margin: float, *, are_successes: bool) -> float:
    return max(margin, TASK_MARGIN) if are_successes else 4 * margin


def over_tasks(
    samples: Sequence[NDArray],
    baselines: Sequence[NDArray] | None = None,
    *,
    confidence: float,
    bounds: Bounds | None,
    are_successes: bool,
    seeds: Sequence[NDArray] | None = None,
) -> Interval:
    """The mean over tasks of each sample, or of its paired difference from its baseline.

    With `seeds`, episodes of different tasks may be alike where they share one.
    """
    by_task = [each.astype(float) for each in samples]
    if baselines:
        by_task = [each - base for each, base in zip(by_task, baselines, strict=True)]
    (values,), _ = intervals.checked([np.concatenate(by_task)])
    fewest = min(map(len, by_task))
    # Counting every task as only as large as the smallest can never understate the spread.
    weights = np.concatenate([np.full(len(each), fewest / len(each)) for each in by_task])
    if seeds is not None:
        confidence = _allowing_for_shared_seeds(confidence, by_task, np.concatenate(seeds))
    null = 0.0 if baselines else None
    if baselines and are_successes:
        wins, losses = (float(weights @ np.maximum(side * values, 0)) for side in (1, -1))
        n = fewest * len(by_task)
        low, high = proportions.tango_ends(wins, losses, n, confidence)
        are_counts = n == len(values) and np.isin(values, (-1, 0, 1)).all()
        p_value = proportions.mcnemar_p(round(wins), round(losses)) if are_counts else None
        interval = Interval((wins - losses) / n, low, high, n, p_value, "Tango")
    elif bounds := SUCCESS_BOUNDS if are_successes else bounds:
        reach = intervals.of_differences(bounds) if baselines else bounds
        interval = bounded.mean(values, reach, confidence, weights=weights, null=null)
    elif len(by_task) == 1 and not baselines:
        interval = intervals.mean(np.sort(values), confidence=confidence)
    else:
        point = float(np.average(values, weights=weights))
        spread = np.concatenate([_deviations(each, point) for each in by_task])
        balanced = spread * weights / weights.mean()
        balanced = np.sort(point + balanced - balanced.mean())
        interval = (
            intervals.difference(balanced, 0 * balanced, confidence=confidence)
            if baselines
            else intervals.mean(balanced, confidence=confidence)
        )
    return replace(interval, n=len(values))


def _deviations(values: NDArray, overall: float) -> NDArray:
    """How tasks differ from each other is no noise, where a task shows enough of its own."""
    if len(values) < _SHOWS_ITS_SPREAD:
        return values - overall
    return (values - values.mean()) * math.sqrt(len(values) / (len(values) - 1))


def _allowing_for_shared_seeds(
    confidence: float, by_task: Sequence[NDArray], seeds: NDArray
) -> float:
    """Widen by the design effect: how much more a seed's total varies than its parts explain."""
    residuals = np.concatenate([(each - each.mean()) / len(each) for each in by_task])
    totals = np.bincount(np.unique(seeds, return_inverse=True)[1], residuals)
    together, apart = math.fsum(totals**2), math.fsum(residuals**2)
    if together <= apart:
        return confidence
    z = min(critical_z(confidence) * math.sqrt(together / apart), _LARGEST_Z)
    return float(1 - 2 * special.ndtr(-z))
