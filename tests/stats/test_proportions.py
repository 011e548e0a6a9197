import numpy as np
import pytest
from scipy import optimize, special, stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from pytest_simgate.stats import intervals
from pytest_simgate.stats.unpaired import unpaired_difference


def successes(count, n):
    return np.arange(n) < count


def pairs(both, wins, losses, neither):
    counts = [both, wins, losses, neither]
    return np.repeat([True, True, False, False], counts), np.repeat([True, False] * 2, counts)


def ends(interval):
    return interval.low, interval.high


@pytest.mark.parametrize(
    ("count", "published"), [(50, (0.9286, 1)), (42, (0.7149, 0.9166)), (38, (0.6259, 0.8570))]
)
def test_wilson_gives_the_published_values(count, published):
    assert ends(intervals.mean(successes(count, 50))) == pytest.approx(published, abs=1e-4)


@pytest.mark.parametrize("confidence", [0.9, 0.95, 0.995])
def test_wilson_agrees_with_statsmodels_unless_an_outcome_is_rare(confidence):
    for count in (0, *range(4, 47), 50):
        ours = intervals.mean(successes(count, 50), confidence=confidence)
        assert ends(ours) == pytest.approx(proportion_confint(count, 50, 1 - confidence, "wilson"))


def test_one_success_in_ten_is_not_proof_of_a_rate_above_one_percent():
    exact = stats.binomtest(1, 10, alternative="greater").proportion_ci(0.95).low
    assert intervals.mean(successes(1, 10)).low == pytest.approx(exact)
    assert intervals.mean(successes(9, 10)).high == pytest.approx(1 - exact)


@pytest.mark.parametrize(("wins", "losses", "p"), [(6, 0, 0.03125), (2, 7, 0.1797), (0, 0, 1)])
def test_mcnemar_is_exact_and_is_one_when_no_pair_differs(wins, losses, p):
    ours = intervals.difference(*pairs(20, wins, losses, 20)).p_value
    assert ours == pytest.approx(p, abs=1e-4)
    assert ours == pytest.approx(mcnemar([[20, wins], [losses, 20]], exact=True).pvalue)


@pytest.mark.parametrize("counts", [(20, 5, 9, 16), (1, 1, 7, 12), (60, 14, 3, 23)])
@pytest.mark.parametrize("estimate", [intervals.difference, intervals.ratio])
def test_paired_ends_are_where_a_numerically_fitted_score_test_rejects(estimate, counts):
    """The score statistic is Pearson's chi-square at the likeliest table with that effect."""
    observed = np.array(counts)
    first, second = np.array([1, 1, 0, 0]), np.array([1, 0, 1, 0])
    for end in ends(estimate(*pairs(*counts))):
        effect = first - second - end if estimate is intervals.difference else first - end * second
        fit = optimize.minimize(
            lambda chances: -special.xlogy(observed / observed.sum(), chances).sum(),
            np.full(4, 0.25),
            bounds=[(1e-9, 1)] * 4,
            constraints=optimize.LinearConstraint([np.ones(4), effect], [1, 0], [1, 0]),
            tol=1e-13,
        )
        expected = fit.x * observed.sum()
        assert np.sum((observed - expected) ** 2 / expected) == pytest.approx(3.8415, abs=2e-3)


def test_agreeing_pairs_leave_room_for_a_difference():
    reach = 3.8415 / (20 + 3.8415)
    assert ends(intervals.difference(*pairs(10, 0, 0, 10))) == pytest.approx((-reach, reach), 1e-4)


def test_a_ratio_to_a_baseline_that_never_succeeded_supports_no_check():
    interval = intervals.ratio(*pairs(0, 5, 0, 20))
    assert np.isnan(interval.point) and interval.high == np.inf and interval.caveat


def test_unpaired_rates_agree_with_statsmodels():
    ours = unpaired_difference(successes(14, 20), successes(7, 20))
    assert ends(ours) == pytest.approx(confint_proportions_2indep(14, 20, 7, 20, method="newcomb"))
    assert ours.p_value == pytest.approx(0.0562, abs=1e-4)
