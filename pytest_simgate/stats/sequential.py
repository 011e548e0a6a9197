"""When an experiment may stop early: confidences that stay valid, and when to give up."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from pytest_simgate.errors import DesignError
from pytest_simgate.stats.base import Interval, critical_z, tail

# Both shapes were chosen for the fewest pairs in tests/benchmarks/test_sequential_episodes.py.
# Any shape is valid. Little is spent in the first eighth, where only gross effects can show.
EARLY_SHARE, EARLY_EXPONENT = 0.2, 0.25
MAIN_START, MAIN_EXPONENT = 0.125, 0.4
FUTILE_START_Z, FUTILE_EXPONENT = -1.5, 0.75


def look_confidences(looks: Sequence[int], confidence: float = 0.95) -> list[float]:
    """The two-sided confidence to use at each look, so that all the intervals hold together.

    `looks` are sizes of prefixes of the seed order; the last is the cap. Each side's error is
    spent as a function of the fraction of the cap reached (Lan and DeMets, 1983).
    """
    sizes = tuple(looks)
    if not sizes or any(a >= b for a, b in itertools.pairwise((0, *sizes))):
        raise DesignError(f"looks must be positive and rising numbers of seeds; got {list(sizes)}")
    if len(sizes) == 1:
        return [confidence]
    return [float(1 - 2 * special.ndtr(-z)) for z in _boundary(sizes, tail(confidence))]


def out_of_reach(
    interval: Interval,
    *,
    seeds: int,
    looks: Sequence[int],
    confidence: float = 0.95,
    at_least: float = -math.inf,
    at_most: float = math.inf,
) -> bool:
    """Whether a check is so unlikely to hold by the cap that more seeds would be wasted on it.

    `interval` was computed at the look of `seeds` seeds, with that look's confidence. Giving up
    proves nothing, so it ends a gate as inconclusive; it can only lower the false-pass rate.
    """
    if interval.caveat:
        return False
    confidences = look_confidences(looks, confidence)
    z_now, z_cap = critical_z(confidences[looks.index(seeds)]), critical_z(confidences[-1])
    z_needed = FUTILE_START_Z + (z_cap - FUTILE_START_Z) * (seeds / looks[-1]) ** FUTILE_EXPONENT
    share = z_needed / z_now
    return (
        interval.point - share * (interval.point - interval.low) < at_least
        or interval.point + share * (interval.high - interval.point) > at_most
    )


@functools.lru_cache(maxsize=32)
def _boundary(looks: tuple[int, ...], error: float) -> list[float]:
    """Carry a random walk's distribution from look to look, cutting off what each may spend."""
    reached = np.array(looks) / looks[-1]
    main = np.maximum((reached - MAIN_START) / (1 - MAIN_START), 0) ** MAIN_EXPONENT
    spent = error * (EARLY_SHARE * reached**EARLY_EXPONENT + (1 - EARLY_SHARE) * main)
    steps = np.diff((0, *looks))
    cell = max(steps.min() ** 0.5 / 12, looks[-1] ** 0.5 / 400)
    half = int(7 * looks[-1] ** 0.5 / cell)
    edges = (np.arange(-half, half + 2) - 0.5) * cell
    mass = np.zeros(2 * half + 1)
    mass[half] = 1.0
    boundary = []
    for n, step, budget in zip(looks, steps, np.diff((0, *spent)), strict=True):
        reach = int(6 * step**0.5 / cell)
        kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) * cell) ** 2 / step)
        mass = np.convolve(mass, kernel / kernel.sum(), mode="same")
        above = np.append(np.cumsum(mass[::-1])[::-1], 0.0)
        boundary.append(float(np.interp(-budget, -above, edges)) / n**0.5)
        mass = -np.diff(np.maximum(above - budget, 0))
    return boundary
