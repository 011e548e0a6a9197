"""Intervals for a metric with known bounds, which allow for what the sample shows no sign of.

This is Gaffke's (2005) bound, also Learned-Miller and Thomas's (2019): weight the values at random,
uniformly over all weightings, together with the worst value that the bounds allow. For successes
it is Clopper and Pearson's. A saddlepoint approximation stands in for drawing the weights, so the
result moves smoothly with the values and does not depend on their order.
"""

import math

import numpy as np
from scipy import special

from pytest_simgate.stats.base import Bounds, Interval, critical_z
from pytest_simgate.stats.bootstrap import Floats

METHOD = "Gaffke"
_EDGE = 1e-12


def mean(
    values: Floats,
    bounds: Bounds,
    confidence: float,
    *,
    weights: Floats | None = None,
    null: float | None = None,
) -> Interval:
    """`weights` are relative to the largest that any unit could have."""
    weights = np.ones(len(values)) if weights is None else weights
    below = _Side(weights * values, weights, (bounds[0], 1))
    above = _Side(-weights * values, weights, (-bounds[1], 1))
    z = critical_z(confidence)
    p_value = None if null is None else _p_value(below.z(null), above.z(-null))
    return Interval(below.point, below.floor(z), -above.floor(z), len(values), p_value, METHOD)


def ratio(values: Floats, baseline: Floats, bounds: Bounds, confidence: float) -> Interval:
    """Of the means of two samples that are never negative."""
    n, z = len(values), critical_z(confidence)
    if not baseline.any():
        return Interval(math.nan, 0, math.inf, n, None, METHOD, "the baseline is always zero")
    below, above = _Side(values, baseline, bounds), _Side(baseline, values, bounds)
    inverse = above.floor(z)
    p_value = _p_value(below.z(1), above.z(1))
    return Interval(
        below.point, below.floor(z), 1 / inverse if inverse else math.inf, n, p_value, METHOD
    )


def _p_value(*z_scores: float) -> float:
    return min(1.0, 2 * float(special.ndtr(-max(z_scores))))


class _Side:
    """How surely `sum(above) / sum(below)` exceeds a value, given the worst possible unit too."""

    def __init__(self, above: Floats, below: Floats, worst: tuple[float, float]) -> None:
        units, self._counts = np.unique(
            np.append(above + 1j * below, complex(*worst)), return_counts=True
        )
        self._above, self._below = units.real, units.imag
        self._least = worst[0] / worst[1]
        self.point = math.fsum(above) / math.fsum(below) if below.any() else math.inf

    def floor(self, z: float) -> float:
        from scipy.optimize import brentq  # slow to import

        # At the mean with the worst unit in it, z is about 0.
        span = self._counts @ self._above / (self._counts @ self._below) - self._least
        if span <= 0 or self.z(self._least + _EDGE * span) <= z:
            return self._least
        share = brentq(lambda at: self.z(self._least + at * span) - z, _EDGE, 1, xtol=_EDGE)
        return float(self._least + share * span)

    def z(self, value: float) -> float:
        """Barndorff-Nielsen's r*, for the chance that a random weighting falls below `value`."""
        from scipy.optimize import brentq

        excess, counts = self._above - value * self._below, self._counts
        if counts @ excess <= 1e-9 * (counts @ np.abs(excess)):
            return 0.0
        if excess.min() >= 0:
            return 40.0  # beyond any confidence
        excess = excess / -excess.min()
        tilt = brentq(lambda at: counts @ (excess / (1 + at * excess)), 0, 1 - _EDGE, xtol=1e-15)
        root = math.sqrt(max(2 * counts @ np.log1p(tilt * excess), 0))
        scaled = tilt * math.sqrt(counts @ (excess / (1 + tilt * excess)) ** 2)
        return root + math.log(scaled / root) / root if root > 1e-3 else 0.0
