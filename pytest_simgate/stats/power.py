"""How many seeds a question needs."""

import math

from pytest_simgate.stats.base import Interval
from pytest_simgate.stats.bootstrap import MIN_SEEDS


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
