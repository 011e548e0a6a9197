"""The search for the stress at which one seed first fails, and what many such searches show."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pytest_simgate.protocols.stress_ladder.ladder import LIGHTEST, RETAINED, Ladder
from pytest_simgate.rollout.episode import Episode
from pytest_simgate.rollout.observation import Array
from pytest_simgate.sims.stress import Stress

STRIDE = 4
BISECTIONS = 4  # leaves a bracket 9% wide


class Direction(NamedTuple):
    """A way to leave nominal. Its factors count from 1 up, whether they multiply or divide."""

    label: str
    stress: Callable[[float], Stress]
    tuned_factor: float
    last_factor: float


def directions(ladder: Ladder) -> dict[str, Direction]:
    mass, friction = ladder.tuned
    return {
        "heavier": Direction("mass ×", lambda factor: Stress(mass=factor), mass.high, 1024),
        "lighter": Direction(
            "mass ÷", lambda factor: Stress(mass=1 / factor), 1 / mass.low, 1 / LIGHTEST
        ),
        "slippery": Direction(
            "friction ÷", lambda factor: Stress(friction=1 / factor), 1 / friction.low, 1024
        ),
    }


def first_failure(
    run: Callable[[int, Stress], Episode], seed: int, direction: Direction
) -> tuple[Episode, Stress]:
    """Walk out from nominal to the first failure, then bisect; return the nearest failing episode.

    Success is not monotonic in stress, so bisecting the whole range could land on a later edge.
    A seed that never fails returns its last episode, a success.
    """
    tried: dict[float, Episode] = {}

    def succeeds(factor: float) -> bool:
        tried[factor] = run(seed, direction.stress(factor))
        return bool(tried[factor].metrics["success"])

    held = edge = 1.0
    while held == edge < direction.last_factor:
        edge = min(held * STRIDE, direction.last_factor)
        held = edge if succeeds(edge) else held
    for _ in range(BISECTIONS if held < edge else 0):
        middle = math.sqrt(held * edge)
        held, edge = (middle, edge) if succeeds(middle) else (held, middle)
    search = {
        "held_factor": float(held),
        "edge_factor": float(edge),
        "stress_applied": all(each.metrics["stress_applied"] for each in tried.values()),
    }
    return replace(tried[edge], metrics={**tried[edge].metrics, **search}), direction.stress(edge)


class BreakingPoint(NamedTuple):
    """The factor at which retention falls to RETAINED. Infinite means beyond the search."""

    direction: Direction
    point: float
    low: float
    high: float
    broke_at: Array  # of each seed


def breaking_point(direction: Direction, held: Array, edge: Array) -> BreakingPoint:
    """A quantile of the seeds' brackets, with its exact 95% interval from order statistics."""
    from scipy.stats import quantile_test  # slow to import

    broke_at, share = np.where(held < edge, edge, np.inf), round(1 - RETAINED, 9)
    low = quantile_test(held, p=share).confidence_interval().low
    high = quantile_test(broke_at, p=share).confidence_interval().high
    point = np.quantile(broke_at, share, method="inverted_cdf")
    # With too few seeds an end is NaN: nothing is known on that side.
    return BreakingPoint(
        direction,
        float(point),
        1.0 if np.isnan(low) else low,
        np.inf if np.isnan(high) else high,
        broke_at,
    )
