"""How many seeds a question needs."""

import bisect
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pytest_simgate.stats.base import Interval, critical_z, tail
from pytest_simgate.stats.bootstrap import MIN_SEEDS
from pytest_simgate.stats.proportions import tango_z

MAX_PLANNED_SEEDS = 100_000


def seeds_to_settle(interval: Interval, *bounds: float) -> int | None:
    """About how many seeds would move the interval clear of `bounds`, if the estimate stayed put.

    None when no number would: the estimate sits on a bound, or the interval has no end.
    """
    needed = float(max(interval.n + 1, MIN_SEEDS if interval.caveat else 0))
    for bound in bounds:
        gap = bound - interval.point
        reach = (interval.high if gap > 0 else interval.low) - interval.point
        if gap == 0 or not math.isfinite(reach):
            return None
        needed = max(needed, interval.n * (reach / gap) ** 2)
    return math.ceil(needed) if needed < 1e9 else None


def success_power(
    n: int, win: float, loss: float, margin: float, confidence: float = 0.95
) -> float:
    """The exact chance that `n` pairs show a difference of at least `-margin`.

    `win` and `loss` are the chances that only the candidate, or only the baseline, succeeds.
    """
    wins, losses = np.meshgrid(*(_likely_counts(n, chance) for chance in (win, loss)))
    possible = wins + losses <= n
    counts = np.stack([wins, losses, n - wins - losses])[:, possible]
    chances = np.array([[win], [loss], [max(0.0, 1 - win - loss)]])
    logs = special.xlogy(counts, chances) - special.gammaln(counts + 1)
    passes = tango_z(counts[0], counts[1], n, -margin) >= critical_z(confidence)
    return float(np.exp(special.gammaln(n + 1) + logs.sum(axis=0))[passes].sum())


def normal_power(n: int, gap: float, sd: float, confidence: float = 0.95) -> float:
    """The chance that a mean's interval clears a bound which the truth clears by `gap`."""
    from statsmodels.stats import power  # slow to import, and workers load this module

    return float(power.normal_power(gap, n, tail(confidence), alternative="larger", sigma=sd))


def seeds_for(power_at: Callable[[int], float], power: float, least: int = 1) -> int | None:
    """Where `power_at` crosses `power`, or None beyond MAX_PLANNED_SEEDS."""
    if power_at(MAX_PLANNED_SEEDS) < power:
        return None
    return bisect.bisect_left(range(MAX_PLANNED_SEEDS), power, lo=least, key=power_at)


def _likely_counts(n: int, chance: float) -> NDArray:
    reach = 6 * math.sqrt(n * chance * (1 - chance)) + 5
    return np.arange(max(0, int(n * chance - reach)), min(n, int(n * chance + reach)) + 1)
