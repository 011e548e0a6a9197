"""Confidence levels that stay valid when an experiment may stop at any of several looks."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
from scipy import special

from pytest_simgate.errors import DesignError
from pytest_simgate.stats.base import tail

SPENDING_EXPONENT = 0.7


def look_confidences(looks: Sequence[int], confidence: float = 0.95) -> list[float]:
    """The two-sided confidence to use at each look, so that all the intervals hold together.

    `looks` are sizes of prefixes of the seed order; the last is the cap. By a fraction t of the
    cap, t ** SPENDING_EXPONENT of each side's error is spent (Lan and DeMets; Kim and DeMets).
    """
    sizes = tuple(looks)
    if not sizes or any(a >= b for a, b in itertools.pairwise((0, *sizes))):
        raise DesignError(f"looks must be positive and rising numbers of seeds; got {list(sizes)}")
    if len(sizes) == 1:
        return [confidence]
    spent = tail(confidence) * (np.array(sizes) / sizes[-1]) ** SPENDING_EXPONENT
    return [float(1 - 2 * special.ndtr(-z)) for z in _boundary(sizes, tuple(spent))]


@functools.lru_cache(maxsize=32)
def _boundary(looks: tuple[int, ...], spent: tuple[float, ...]) -> list[float]:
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
