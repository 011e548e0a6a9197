import numpy as np
import pytest
from scipy.stats import binom

from pytest_simgate.stats import intervals
from pytest_simgate.stats.estimate import Estimate, Inconclusive, judge

ESTIMATE = Estimate(2, 1, 3, 50, None, "given")


@pytest.mark.parametrize(
    ("kind", "bounds", "outcome"),
    [
        ("at_least", [1], "holds"),
        ("at_least", [2], "inconclusive"),
        ("at_least", [3.1], "fails"),
        ("at_most", [3], "holds"),
        ("at_most", [2.5], "inconclusive"),
        ("at_most", [0.9], "fails"),
        ("within", [0, 4], "holds"),
        ("within", [1.5, 2.5], "inconclusive"),
        ("within", [4, 5], "fails"),
        ("excludes", [0], "holds"),
        ("excludes", [1], "inconclusive"),
    ],
)
def test_a_check_reads_the_whole_interval(kind, bounds, outcome):
    assert getattr(ESTIMATE, kind)(*bounds).outcome == outcome
    doubted = Estimate(2, 1, 3, 5, None, "given", caveat="too few seeds")
    assert getattr(doubted, kind)(*bounds).outcome == "inconclusive"


def test_checks_combine_in_three_valued_logic():
    yes, maybe, no = ESTIMATE.at_least(0), ESTIMATE.at_least(2), ESTIMATE.at_least(9)
    assert yes | maybe
    assert not no & maybe
    for unsettled in (no | maybe, yes & maybe):
        with pytest.raises(Inconclusive):
            bool(unsettled)


@pytest.mark.parametrize("n", [10, 20, 50, 100])
def test_no_check_on_a_rate_passes_falsely_over_twice_its_stated_rate(n):
    estimates = [intervals.mean(np.arange(n) < count) for count in range(n + 1)]
    for rate in np.linspace(0.01, 0.99, 197):
        passes = [judge("at_least", (rate,), each) == "holds" for each in estimates]
        assert binom.pmf(range(n + 1), n, rate)[passes].sum() <= 0.05 + 1e-9
