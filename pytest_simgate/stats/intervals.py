"""The interval of a mean, a paired difference or a paired ratio; the data pick the method.

Arrays are paired by position and in ascending seed order. `clusters` labels each episode with
what it shares with others (a task, a source episode); whole clusters are then resampled.
With `bounds`, the interval allows for any value within them.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_simgate.errors import DesignError
from pytest_simgate.stats import bounded, proportions
from pytest_simgate.stats.base import Bounds, Interval
from pytest_simgate.stats.bootstrap import bootstrap, plausible_jump

__all__ = ["Interval", "difference", "mean", "ratio"]
LARGEST_VALUE = 1e100


def mean(
    values: ArrayLike,
    *,
    confidence: float = 0.95,
    clusters: ArrayLike | None = None,
    bounds: Bounds | None = None,
) -> Interval:
    (sample,), labels = checked([values], clusters)
    if bounds:
        return _bounded_mean(sample.astype(float), bounds, confidence, labels, null=None)
    if sample.dtype == bool and labels is None:
        counts = sample.sum(), len(sample), confidence
        low, high = map(float, proportions.rate_interval(*counts))
        least, most = map(float, proportions.rate_guard(*counts))
        point = float(sample.mean())
        return Interval(point, low, high, len(sample), None, "Wilson", guard=(least, most))
    interval = bootstrap(
        sample.astype(float),
        None,
        jump=_jump(sample),
        null=None,
        confidence=confidence,
        clusters=labels,
    )
    return _clipped(interval, 0, 1) if sample.dtype == bool else interval


def difference(
    values: ArrayLike,
    baseline: ArrayLike,
    *,
    confidence: float = 0.95,
    clusters: ArrayLike | None = None,
    bounds: Bounds | None = None,
) -> Interval:
    """The mean of `values - baseline`. The p-value is for a difference of 0."""
    (sample, base), labels = checked([values, baseline], clusters)
    n, successes = len(sample), sample.dtype == base.dtype == bool
    if bounds:
        changes = sample.astype(float) - base
        return _bounded_mean(changes, of_differences(bounds), confidence, labels, null=0.0)
    if successes and labels is None:
        wins, losses = int(np.sum(sample & ~base)), int(np.sum(base & ~sample))
        low, high = proportions.tango_ends(wins, losses, n, confidence)
        p_value = proportions.mcnemar_p(wins, losses)
        return Interval((wins - losses) / n, low, high, n, p_value, "Tango")
    interval = bootstrap(
        sample.astype(float) - base,
        None,
        jump=_jump(sample, base),
        null=0.0,
        confidence=confidence,
        clusters=labels,
    )
    return _clipped(interval, -1, 1) if successes else interval


def ratio(
    values: ArrayLike,
    baseline: ArrayLike,
    *,
    confidence: float = 0.95,
    clusters: ArrayLike | None = None,
    bounds: Bounds | None = None,
) -> Interval:
    """`mean(values) / mean(baseline)`. The p-value is for a ratio of 1."""
    (sample, base), labels = checked([values, baseline], clusters)
    n, successes = len(sample), sample.dtype == base.dtype == bool
    if bounds and bounds[0] >= 0 and labels is None:
        return bounded.ratio(sample.astype(float), base.astype(float), bounds, confidence)
    point = float(sample.sum(dtype=float) / base.sum(dtype=float)) if base.sum() else math.nan
    if successes and labels is None:
        wins, losses = int(np.sum(sample & ~base)), int(np.sum(base & ~sample))
        low, high = proportions.nam_blackwelder(np.sum(sample & base), wins, losses, n, confidence)
        p_value = proportions.mcnemar_p(wins, losses)
        caveat = "" if base.any() else "the baseline never succeeded"
        return Interval(point, float(low), float(high), n, p_value, "Nam–Blackwelder", caveat)
    if not (np.all(base > 0) or np.all(base < 0)):
        denominator = mean(base, confidence=confidence, clusters=labels)
        if math.isnan(point) or denominator.low <= 0 <= denominator.high:
            caveat = "the baseline's mean may be zero; compare by difference"
            return Interval(point, -math.inf, math.inf, n, None, denominator.method, caveat)
    interval = bootstrap(
        sample.astype(float),
        base.astype(float),
        jump=_jump(sample, base),
        null=1.0,
        confidence=confidence,
        clusters=labels,
    )
    return _clipped(interval, 0, math.inf) if successes else interval


def of_differences(bounds: Bounds) -> Bounds:
    return bounds[0] - bounds[1], bounds[1] - bounds[0]


def _bounded_mean(
    values: NDArray, bounds: Bounds, confidence: float, clusters: NDArray | None, null: float | None
) -> Interval:
    if clusters is None:
        return bounded.mean(values, bounds, confidence, null=null)
    index = np.unique(clusters, return_inverse=True)[1]
    sizes = np.bincount(index)
    means, weights = np.bincount(index, values) / sizes, sizes / sizes.max()
    interval = bounded.mean(means, bounds, confidence, weights=weights, null=null)
    return replace(interval, n=len(values), method=f"cluster {interval.method}")


def checked(
    samples: list[ArrayLike], clusters: ArrayLike | None = None
) -> tuple[list[NDArray], NDArray | None]:
    """Samples as bool or float64 arrays, refused unless they are finite and can be paired."""
    arrays = [np.asarray(each) for each in samples]
    arrays = [each if each.dtype == bool else each.astype(float) for each in arrays]
    labels = None if clusters is None else np.asarray(clusters)
    shapes = [each.shape for each in (*arrays, labels) if each is not None]
    if len(set(shapes)) > 1 or len(shapes[0]) != 1 or not shapes[0][0]:
        raise DesignError(f"expected one value per episode, equally many of each; got {shapes}")
    if not all(np.isfinite(each).all() for each in arrays):
        raise DesignError("NaN or infinity among the values; record only finite numbers")
    if any(np.abs(each).max() > LARGEST_VALUE for each in arrays if each.dtype != bool):
        raise DesignError(
            f"values beyond {LARGEST_VALUE:g} overflow an estimate; record them in a larger unit"
        )
    return arrays, labels


def _jump(*samples: NDArray) -> float:
    if all(sample.dtype == bool for sample in samples):
        return 1.0
    return plausible_jump(*(sample.astype(float) for sample in samples))


def _clipped(interval: Interval, least: float, most: float) -> Interval:
    return replace(
        interval, low=max(interval.low, float(least)), high=min(interval.high, most + 0.0)
    )
