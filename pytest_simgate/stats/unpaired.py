"""The difference of two samples whose episodes cannot be matched."""

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from pytest_simgate.stats.base import Interval
from pytest_simgate.stats.intervals import mean


def unpaired_difference(
    values: ArrayLike, baseline: ArrayLike, *, confidence: float = 0.95
) -> Interval:
    """Newcombe's square-and-add of each side's own interval. `n` is the smaller side's."""
    sides = np.asarray(values), np.asarray(baseline)
    one, base = (mean(side, confidence=confidence) for side in sides)
    if all(side.dtype == bool for side in sides):
        p_value = stats.fisher_exact([(side.sum(), np.sum(~side)) for side in sides]).pvalue
    else:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # constants give NaN, handled below
            p_value = stats.ttest_ind(*sides, equal_var=False).pvalue
    low, high = square_and_add(one, base)
    return Interval(
        one.point - base.point,
        low,
        high,
        min(one.n, base.n),
        None if math.isnan(p_value) else float(p_value),
        "Newcombe",
        one.caveat or base.caveat,
    )


def square_and_add(one: Interval, base: Interval) -> tuple[float, float]:
    """statsmodels combines only plain Wilson intervals, which are too sure of a rare outcome."""
    point = one.point - base.point
    return (
        point - math.hypot(one.point - one.low, base.high - base.point),
        point + math.hypot(one.high - one.point, base.point - base.low),
    )
