"""A check's chance of holding, as a function of the true value."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from pytest_simgate.stats.base import Interval, critical_z
from pytest_simgate.stats.power import normal_power, success_power
from pytest_simgate.stats.proportions import rate_guard

_STEPS = 10_000


@dataclass(frozen=True)
class Prospect:
    """`clears(truth, bound, side)` is the chance that the interval lies wholly on that side."""

    clears: Callable[[float, float, int], float]  # side: +1 is above the bound, -1 below
    reach: float  # no truth further than this from a bound need be considered
    possible: tuple[float, float] = (-math.inf, math.inf)

    @classmethod
    def of_rate(cls, n: int, confidence: float) -> "Prospect":
        low, high = rate_guard(np.arange(n + 1), n, confidence)

        def clears(truth: float, bound: float, side: int) -> float:
            # Both ends rise with the count, so the counts that clear are a tail.
            counts = int(np.sum(low >= bound if side > 0 else high <= bound))
            chance = 1 - truth if side > 0 else truth
            return float(special.bdtr(counts - 1, n, chance)) if counts else 0.0

        return cls(clears, 1, (0, 1))

    @classmethod
    def of_pairs(cls, n: int, discordance: float, confidence: float) -> "Prospect":
        def clears(truth: float, bound: float, side: int) -> float:
            differing, gain = max(discordance, abs(truth)), side * truth
            win, loss = (differing + gain) / 2, (differing - gain) / 2
            return success_power(n, win, loss, -side * min(max(bound, -1), 1), confidence)

        return cls(clears, 2, (-1, 1))

    @classmethod
    def like(cls, interval: Interval, confidence: float) -> "Prospect":
        """The normal approximation, for intervals as wide as this one."""
        z = critical_z(confidence)
        widths = {1: interval.point - interval.low, -1: interval.high - interval.point}

        def clears(truth: float, bound: float, side: int) -> float:
            return normal_power(1, side * (truth - bound), max(widths[side], 1e-12) / z, confidence)

        return cls(clears, 10 * max(widths.values()))

    def truth_needed(self, bound: float, side: int, power: float) -> float | None:
        """The true value nearest `bound` that clears it with this power, if there is one."""
        if math.isinf(bound):
            return bound
        truths = np.clip(bound + side * np.linspace(0, self.reach, _STEPS), *self.possible)
        step = bisect.bisect_left(truths, power, key=lambda truth: self.clears(truth, bound, side))
        return float(truths[step]) if step < _STEPS else None
