"""Score intervals for successes. Counts may be arrays, so that whole designs can be enumerated."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from pytest_simgate.stats.base import critical_z, tail

Floats = NDArray[np.float64]
RARE_COUNT = 3
RARE_RATE = 0.05
RARE_PAIRED_RATE = 0.1
LOG_RATIO_LIMIT = 25.0


def wilson(successes: ArrayLike, n: ArrayLike, confidence: float) -> tuple[Floats, Floats]:
    # Written out because importing statsmodels costs every worker over a second.
    count, z = np.asarray(successes, float), critical_z(confidence)
    total = np.asarray(n, float)
    half_width = z * np.sqrt(count * (total - count) / total + z**2 / 4)
    low, high = ((count + z**2 / 2 + side * half_width) / (total + z**2) for side in (-1, 1))
    return np.where(count == 0, 0.0, low), np.where(count == total, 1.0, high)


def rare_event_floor(
    events: ArrayLike, n: int, confidence: float, rare_rate: float = RARE_RATE
) -> Floats:
    """The most that a rare event's rate can be claimed to exceed; infinite if it is not rare.

    A score interval is too sure that something seen once or twice is not rarer still: Wilson's
    misses up to 16% of the time there. This exact bound holds that to twice the stated rate.
    """
    count = np.asarray(events, float)
    rare = (count > 0) & (count < n) & (count <= max(RARE_COUNT, rare_rate * n))
    return np.where(rare, special.betaincinv(count, n - count + 1, 2 * tail(confidence)), np.inf)


def rate_interval(successes: ArrayLike, n: int, confidence: float) -> tuple[Floats, Floats]:
    """Wilson's interval, extended toward 0 or 1 when successes or failures are rare."""
    low, high = wilson(successes, n, confidence)
    return (
        np.minimum(low, rare_event_floor(successes, n, confidence)),
        np.maximum(high, 1 - rare_event_floor(n - np.asarray(successes), n, confidence)),
    )


def rate_guard(successes: ArrayLike, n: int, confidence: float) -> tuple[Floats, Floats]:
    """The ends that a check on a rate must clear: also the exact bounds, at every count.

    In narrow bands of the true rate Wilson's interval misses on one side nearly three times as
    often as stated. It is reported as published, so that figures agree with other tools'.
    """
    low, high = wilson(successes, n, confidence)
    return (
        np.minimum(low, rare_event_floor(successes, n, confidence, rare_rate=1)),
        np.maximum(high, 1 - rare_event_floor(n - np.asarray(successes), n, confidence, 1)),
    )


def tango_z(wins: ArrayLike, losses: ArrayLike, n: int, difference: ArrayLike) -> Floats:
    """Tango's (1998) score for a paired difference: positive when the data lie above it."""
    won, lost, delta = (np.asarray(each, float) for each in (wins, losses, difference))
    linear = (2 * n - won + lost) * delta - won - lost
    discriminant = np.maximum(linear**2 + 8 * n * lost * delta * (1 - delta), 0)
    loss_rate = (np.sqrt(discriminant) - linear) / (4 * n)
    return _score(won - lost - n * delta, n * (2 * loss_rate + delta * (1 - delta)))


def tango(wins: ArrayLike, losses: ArrayLike, n: int, confidence: float) -> tuple[Floats, Floats]:
    """`wins` pairs succeeded only under the treatment, `losses` only under the baseline."""
    low = _difference_floor(wins, losses, n, confidence)
    return low, -_difference_floor(losses, wins, n, confidence)


@lru_cache(maxsize=1 << 16)
def tango_ends(wins: float, losses: float, n: int, confidence: float) -> tuple[float, float]:
    """Of one table. Gates and looks ask for the same ones again and again."""
    floors = _difference_floor(np.array([wins, losses]), np.array([losses, wins]), n, confidence)
    return float(floors[0]), -float(floors[1])


def nam_blackwelder(
    both: ArrayLike, wins: ArrayLike, losses: ArrayLike, n: int, confidence: float
) -> tuple[Floats, Floats]:
    """Nam and Blackwelder's (2002) score interval for a paired ratio of success rates."""
    return (
        _ratio_floor(both, wins, losses, n, confidence),
        _reciprocal(_ratio_floor(both, losses, wins, n, confidence)),
    )


def mcnemar_p(wins: int, losses: int) -> float:
    """Exact and two-sided. The usual corrected chi-square gives 0 when no pair differs."""
    if wins == losses:
        return 1.0
    return min(1.0, 2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)))


def _difference_floor(wins: ArrayLike, losses: ArrayLike, n: int, confidence: float) -> Floats:
    z, point = critical_z(confidence), np.subtract(wins, losses) / n
    low = _invert(lambda delta: tango_z(wins, losses, n, delta) > z, point, -1.0)
    # When nearly every pair is a loss, the distance from -1 rests on a few rare events.
    spared = n - np.asarray(losses)
    step = 1 + np.asarray(wins) / np.maximum(spared, 1)
    return np.minimum(low, step * rare_event_floor(spared, n, confidence, RARE_PAIRED_RATE) - 1)


def _ratio_floor(
    both: ArrayLike, wins: ArrayLike, losses: ArrayLike, n: int, confidence: float
) -> Floats:
    shared, won, lost = (np.asarray(each, float) for each in (both, wins, losses))
    z, either = critical_z(confidence), shared + won + lost

    def rejected(log_ratio: Floats) -> NDArray[np.bool_]:
        ratio = np.exp(log_ratio)
        linear = (shared + lost) * ratio**2 - (shared + won + 2 * lost)
        constant = lost * (1 - ratio) * either / n
        root = np.sqrt(np.maximum(linear**2 - 4 * n * (1 + ratio) * constant, 0))
        loss_rate = (root - linear) / (2 * n * (1 + ratio))
        variance = n * (1 + ratio) * loss_rate + either * (ratio - 1)
        return _score(shared + won - ratio * (shared + lost), variance) > z

    with np.errstate(divide="ignore", invalid="ignore"):
        start = np.clip(np.nan_to_num(np.log((shared + won) / (shared + lost))), -20, 20)
    low = np.where(shared + won == 0, 0.0, np.exp(_invert(rejected, start, -LOG_RATIO_LIMIT)))
    # Rare successes again. An uncertain baseline already widens the interval, so needs less help.
    base = shared + lost
    base_rate = np.where(base >= n / 2, base / n, wilson(base, n, confidence)[0])
    floor = rare_event_floor(shared + won, n, confidence, RARE_PAIRED_RATE)
    return np.minimum(low, floor * _reciprocal(base_rate))


def _reciprocal(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return 1 / values


def _score(excess: Floats, variance: Floats) -> Floats:
    return excess / np.sqrt(np.maximum(variance, 1e-300))


def _invert(rejected: Callable[[Floats], NDArray[np.bool_]], start: Floats, limit: float) -> Floats:
    """Bisect for the value between `start` and `limit` at which a test begins to reject."""
    inside, outside = start, np.full(np.shape(start), limit)
    for _ in range(52):
        middle = (inside + outside) / 2
        out = rejected(middle)
        inside, outside = np.where(out, inside, middle), np.where(out, middle, outside)
    return outside
