from dataclasses import astuple

import numpy as np
import pytest

from pytest_simgate.errors import DesignError
from pytest_simgate.protocols.stress_ladder.ladder import CONTROL_SCALES, Ladder

SEEDS = range(50)
LADDER = Ladder().tiers


def scales(tier, seed):
    return astuple(Ladder().stress(tier, seed))


@pytest.mark.parametrize("tier", list(LADDER)[1:])
def test_a_tier_stays_in_its_range_and_uses_both_sides_of_it(tier):
    for drawn, span in zip(
        np.transpose([scales(tier, s) for s in SEEDS]), LADDER[tier], strict=True
    ):
        assert span.low <= drawn.min() < span.low**0.8
        assert span.high**0.8 < drawn.max() <= span.high


def test_a_seed_leans_further_the_same_way_at_each_tier():
    for seed in SEEDS:
        leans = np.log([scales(tier, seed) for tier in LADDER])
        assert not leans[0].any()
        assert (np.diff(leans, axis=0) * leans[1] > 0).all()


def test_the_control_lies_beyond_severe():
    mass, friction = CONTROL_SCALES
    assert mass > LADDER["severe"].mass.high
    assert friction < LADDER["severe"].friction.low


@pytest.mark.parametrize("ranges", [{}, {"mild": ((2, 4), (1, 1))}, {"control": ((1, 1), (1, 1))}])
def test_ranges_that_are_no_ladder_are_refused(ranges):
    with pytest.raises(DesignError, match="each pair around 1"):
        Ladder(ranges)
