"""The stress tiers: how far each scales mass and friction, and what a seed draws within that."""

import random
from collections.abc import Mapping
from typing import NamedTuple

from pytest_simgate.errors import DesignError
from pytest_simgate.sims.stress import Stress

NOMINAL, CONTROL = "nominal", "control"
RETAINED = 0.80  # the share of its nominal success that a policy must keep

# A tier's lowest and highest factor on mass, then on friction.
Ranges = Mapping[str, tuple[tuple[float, float], tuple[float, float]]]

# Far below an eighth of its mass, air drag on the lever of robosuite's Door makes MuJoCo diverge.
LIGHTEST = 1 / 8
RANGES: Ranges = {
    "mild": ((1 / 2, 2), (1 / 2, 2)),
    "moderate": ((1 / 4, 10), (1 / 10, 4)),
    "severe": ((LIGHTEST, 50), (1 / 50, 8)),
}
CONTROL_SCALES = (1000, 0.001)  # of mass and friction


class Span(NamedTuple):
    """Factors on the nominal value."""

    low: float
    high: float

    def at(self, reach: float) -> float:
        """`low` at -1, nominal at 0 and `high` at 1, evenly on a log scale."""
        return (self.high if reach > 0 else self.low) ** abs(reach)


class Tier(NamedTuple):
    mass: Span
    friction: Span


class Ladder:
    """The first of `ranges` is the tuned range, within which success must be kept."""

    def __init__(
        self, ranges: Ranges = RANGES, control: tuple[float, float] = CONTROL_SCALES
    ) -> None:
        spans = [span for tier in ranges.values() for span in tier]
        if (
            not ranges
            or {NOMINAL, CONTROL} & ranges.keys()
            or not all(0 < a <= 1 <= b for a, b in spans)
        ):
            raise DesignError(
                "ranges gives each tier past nominal its lowest and highest factor on mass and on "
                "friction, each pair around 1: {'mild': ((0.5, 2), (0.5, 2))}"
            )
        every = {NOMINAL: ((1, 1), (1, 1)), **ranges}
        self.tiers = {name: Tier(Span(*mass), Span(*grip)) for name, (mass, grip) in every.items()}
        self.tuned_name = next(iter(ranges))
        self.tuned, self.control = self.tiers[self.tuned_name], Stress(*control)

    def stress(self, tier: str, seed: int) -> Stress:
        """A seed leans the same way at every tier, only further."""
        if tier == CONTROL:
            return self.control
        draws = random.Random(seed)  # not numpy's stream for this seed, which places the objects
        return Stress(*(span.at(draws.uniform(-1, 1)) for span in self.tiers[tier]))
