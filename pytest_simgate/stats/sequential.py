"""When an experiment may stop early: confidences that stay valid, and when to give up."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from pytest_simgate.errors import DesignError
from pytest_simgate.stats.base import Interval, critical_z, tail
from pytest_simgate.stats.bootstrap import Floats

# Any shapes are valid. These were chosen on the scenarios that docs/statistics.md marks as such.
# On a pass, little is spent in the first eighth, where only gross effects can show.
EARLY_SHARE, EARLY_EXPONENT = 0.2, 0.25
MAIN_START, MAIN_EXPONENT = 0.125, 0.4
LATE_SHARE = 0.15  # kept for after a horizon
FUTILE_START_Z, FUTILE_EXPONENT = -1.5, 0.75
HARM_HALF_PAIRS = 40  # on showing a loss, half is spent by this many pairs


def look_confidences(
    looks: Sequence[int], confidence: float = 0.95, horizon: int | None = None
) -> list[float]:
    """The two-sided confidence to use at each look, so that all the intervals hold together.

    `looks` are sizes of prefixes of the seed order; the last is the cap. Each side's error is
    spent as a function of the fraction of the cap reached (Lan and DeMets, 1983). With a
    `horizon`, most of it is spent by that many seeds, so that a generous cap costs little.
    """
    return _confidences(tuple(looks), confidence, _spent_on_a_pass, horizon)


def harm_confidences(looks: Sequence[int], confidence: float = 0.95) -> list[float]:
    """The same, for showing that there is a loss at all. That is spent early, to name it soon."""
    return _confidences(tuple(looks), confidence, _spent_on_harm, HARM_HALF_PAIRS)


def _spent_on_a_pass(looks: Floats, horizon: int | None) -> Floats:
    if horizon and horizon < looks[-1]:
        early = _rising(np.minimum(looks / horizon, 1))
        return (1 - LATE_SHARE) * early + LATE_SHARE * _rising(looks / looks[-1])
    return _rising(looks / looks[-1])


def _rising(reached: Floats) -> Floats:
    main = np.maximum((reached - MAIN_START) / (1 - MAIN_START), 0) ** MAIN_EXPONENT
    return EARLY_SHARE * reached**EARLY_EXPONENT + (1 - EARLY_SHARE) * main


def _spent_on_harm(looks: Floats, half_pairs: int | None) -> Floats:
    half = max(half_pairs or 0, 2 * looks[0])
    spent = looks**2 / (looks**2 + half**2)
    return spent / spent[-1]


@functools.lru_cache(maxsize=256)
def _confidences(
    looks: tuple[int, ...],
    confidence: float,
    spent: Callable[[Floats, int | None], Floats],
    scale: int | None,
) -> list[float]:
    if not looks or any(a >= b for a, b in itertools.pairwise((0, *looks))):
        raise DesignError(f"looks must be positive and rising numbers of seeds; got {list(looks)}")
    if len(looks) == 1:
        return [confidence]
    boundary = _boundary(looks, tail(confidence) * spent(np.array(looks, float), scale))
    return [float(1 - 2 * special.ndtr(-z)) for z in boundary]


def out_of_reach(
    interval: Interval,
    *,
    seeds: int,
    looks: Sequence[int],
    confidence: float = 0.95,
    horizon: int | None = None,
    at_least: float = -math.inf,
    at_most: float = math.inf,
) -> bool:
    """Whether a check is so unlikely to hold by the cap that more seeds would be wasted on it.

    `interval` was computed at the look of `seeds` seeds, with that look's confidence. Giving up
    proves nothing, and can only lower the false-pass rate.
    """
    if interval.caveat:
        return False
    confidences = look_confidences(looks, confidence, horizon)
    z_now, z_cap = critical_z(confidences[looks.index(seeds)]), critical_z(confidences[-1])
    z_needed = FUTILE_START_Z + (z_cap - FUTILE_START_Z) * (seeds / looks[-1]) ** FUTILE_EXPONENT
    share = z_needed / z_now
    return (
        interval.point - share * (interval.point - interval.low) < at_least
        or interval.point + share * (interval.high - interval.point) > at_most
    )


def _boundary(looks: tuple[int, ...], spent: Floats) -> list[float]:
    """Carry a random walk's distribution from look to look, cutting off what each may spend."""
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
