import numpy as np
import pytest
from scipy import stats

from pytest_simgate.errors import DesignError
from pytest_simgate.stats import intervals
from pytest_simgate.stats.sequential import look_confidences, out_of_reach

LOOKS = range(20, 401, 20)


@pytest.mark.parametrize("looks", [LOOKS, [20, 21, 1000], [99, 100], range(1, 60)])
def test_a_random_walk_crosses_the_boundary_at_the_stated_rate(looks):
    steps = (
        np.random.default_rng(0).normal(size=(100_000, len(looks))) * np.diff([0, *looks]) ** 0.5
    )
    z = steps.cumsum(axis=1) / np.sqrt(looks)
    boundary = stats.norm.isf((1 - np.array(look_confidences(looks))) / 2)
    assert np.any(z > boundary, axis=1).mean() == pytest.approx(0.025, abs=0.0015)


def test_one_look_costs_nothing_and_thousands_stay_valid():
    assert look_confidences([100], 0.9) == [0.9]
    assert all(0.95 < each < 1 for each in look_confidences(range(20, 100_001, 20)))


@pytest.mark.parametrize("looks", [[], [0, 10], [20, 20], [40, 20]])
def test_looks_must_rise(looks):
    with pytest.raises(DesignError, match="rising"):
        look_confidences(looks)


@pytest.mark.parametrize(("losses", "hopeless"), [(0, False), (3, False), (10, True)])
def test_gives_up_only_on_a_poor_start_whichever_way_the_check_faces(losses, hopeless):
    baseline, confidence = np.ones(40, bool), look_confidences(LOOKS)[1]
    candidate = np.arange(40) >= losses
    loss = intervals.difference(candidate, baseline, confidence=confidence)
    gain = intervals.difference(baseline, candidate, confidence=confidence)
    assert out_of_reach(loss, seeds=40, looks=LOOKS, at_least=-0.1) == hopeless
    assert out_of_reach(gain, seeds=40, looks=LOOKS, at_most=0.1) == hopeless


def test_never_gives_up_on_an_interval_that_cannot_be_trusted():
    assert not out_of_reach(intervals.mean(np.zeros(20)), seeds=20, looks=LOOKS, at_least=1)
