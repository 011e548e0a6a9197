"""The percentile bootstrap over seeds or clusters, widened where it is known to be too sure.

A bootstrap believes that nothing can happen which has not happened yet. With mostly identical or
heavily skewed values that is the main way to be wrong, so there each resample also gets one
unseen episode at the edge of what is plausible, with a random weight of mean 1. For identical
values this is the rule of three.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pytest_simgate.stats.base import Interval, critical_z, tail

Floats = NDArray[np.float64]
RESAMPLES = 10_000
MIN_SEEDS = 20
MIN_CLUSTERS = 10
NORMAL_LIMIT_FROM = 100_001
SKEWED = 1.0
SKEWED_OFF_ZERO = 0.6
PILED_AT_ZERO = 0.7
_INDICES_PER_BLOCK = 1 << 18


def resample_indices(units: int, rng: np.random.Generator, width: int = 0) -> Iterator[NDArray]:
    """The rows of `rng.integers(units, size=(RESAMPLES, units))`, in blocks of bounded size."""
    rows = max(1, _INDICES_PER_BLOCK // max(units, width))
    for done in range(0, RESAMPLES, rows):
        yield rng.integers(units, size=(min(rows, RESAMPLES - done), units))


def few_cluster_stretch(clusters: int, confidence: float) -> float:
    """Student's correction, for a spread that was itself estimated from few clusters."""
    if clusters < 2:
        return 1.0
    t = -special.stdtrit(clusters - 1, tail(confidence))
    return float(t / critical_z(confidence) * math.sqrt(clusters / (clusters - 1)))


def too_few(units: int, clustered: bool) -> str:
    least, kind = (MIN_CLUSTERS, "clusters") if clustered else (MIN_SEEDS, "seeds")
    return f"fewer than {least} {kind}" if units < least else ""


def two_sided_p(lower_draws: Floats, upper_draws: Floats, null: float) -> float:
    beyond = min(np.sum(lower_draws <= null), np.sum(upper_draws >= null))
    return min(1.0, 2 * (int(beyond) + 1) / (len(lower_draws) + 1))


def plausible_jump(*samples: Floats) -> float:
    """How far one unseen episode may lie from the rest, judged by the values seen so far."""
    values = np.concatenate(samples)
    unusual = _off_mode(values)
    if unusual == 0:
        return abs(float(values[0]))  # constants: the next episode might yield nothing
    # The range of one or two non-zero values says little about the range of the next.
    return float(np.ptp(values)) * (1 + 8 / unusual**1.5)


def bootstrap(
    values: Floats,
    denominators: Floats | None,
    *,
    jump: float,
    null: float | None,
    confidence: float,
    clusters: NDArray | None,
) -> Interval:
    """The interval of `mean(values)`, or of `mean(values) / mean(denominators)`."""
    n, method = len(values), "percentile bootstrap"
    weights = np.ones(n) if denominators is None else denominators
    point = float(values.mean() / weights.mean())
    if clusters is not None:
        index = np.unique(clusters, return_inverse=True)[1]
        values, weights = (np.bincount(index, each).astype(float) for each in (values, weights))
        denominators, method = weights, "cluster bootstrap"
    units = len(values)
    influence = (values - point * weights) / weights.mean()
    if units >= NORMAL_LIMIT_FROM:
        quantiles = special.ndtri((np.arange(RESAMPLES) + 0.5) / RESAMPLES)
        draws, method = point + quantiles * influence.std() / units**0.5, "normal limit"
    else:
        draws = _resampled(values, denominators)
    if clusters is not None:
        draws = point + (draws - point) * few_cluster_stretch(units, confidence)

    lower = upper = draws
    unseen = _unseen_offsets(influence, point, jump * n / units / abs(weights.mean()))
    if unseen == (0, 0):
        caveat = "every value is zero, which gives no scale for a bound"
        p_value = None if null is None else 1.0
        return Interval(point, -math.inf, math.inf, n, p_value, method, caveat)
    if unseen:
        weight = np.random.default_rng(1).permutation(_exponential_quantiles())
        share = weight / (units + weight)
        lower = draws + share * np.minimum(point + unseen[0] - draws, 0)
        upper = draws + share * np.maximum(point + unseen[1] - draws, 0)
        method += ", widened"
    return Interval(
        point,
        float(np.quantile(lower, tail(confidence))),
        float(np.quantile(upper, 1 - tail(confidence))),
        n,
        None if null is None else two_sided_p(lower, upper, null),
        method,
        too_few(units, clusters is not None),
    )


def _resampled(values: Floats, denominators: Floats | None) -> Floats:
    blocks = resample_indices(len(values), np.random.default_rng(0))
    if denominators is None:
        return np.concatenate([values[rows].mean(axis=1) for rows in blocks])
    sums = [(values[rows].sum(axis=1), denominators[rows].sum(axis=1)) for rows in blocks]
    above, below = (np.concatenate(each) for each in zip(*sums, strict=True))
    # A rare resample with nothing below the line is as extreme as a ratio gets, but stays finite.
    return above / np.where(below == 0, denominators.sum() * 1e-12, below)


def _unseen_offsets(influence: Floats, point: float, jump: float) -> tuple[float, float] | None:
    """Where to put the unseen episode, below and above the estimate; None if it is not needed."""
    units = len(influence)
    # (x + c) - x differs from c in its last bits, and that is not variation.
    unusual = _off_mode(np.round(influence / jump, 6) if jump else influence)
    if unusual < min(MIN_SEEDS, units / 2):
        reach = max(jump, float(np.abs(influence).max()))
        return -reach, reach
    skewness = abs(np.mean((influence / influence.std()) ** 3))
    # Values of one sign that vary this much pile up against zero, and a small sample of them
    # looks more symmetric than it is.
    piled = np.all((point + influence) * point >= 0) and influence.std() > PILED_AT_ZERO * abs(
        point
    )
    if skewness > max(SKEWED_OFF_ZERO if piled else SKEWED, 0.1 * units**0.5):
        return 3 * float(influence.min()), 3 * float(influence.max())
    return None


def _off_mode(values: Floats) -> int:
    return len(values) - int(np.unique(values, return_counts=True)[1].max())


def _exponential_quantiles() -> Floats:
    return -np.log((np.arange(RESAMPLES) + 0.5) / RESAMPLES)
