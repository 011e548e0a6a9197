import numpy as np
import pytest
from scipy import stats

from pytest_simgate.stats import bounded, intervals
from pytest_simgate.stats.strata import over_tasks


@pytest.mark.parametrize(("successes", "n"), [(0, 20), (1, 20), (50, 100), (3, 400), (1, 1)])
@pytest.mark.parametrize("confidence", [0.95, 0.999])
def test_on_successes_it_is_clopper_and_pearson_s_or_a_hair_wider(successes, n, confidence):
    ours = bounded.mean(1.0 * (np.arange(n) < successes), (0, 1), confidence)
    low, high = stats.binomtest(successes, n).proportion_ci(confidence)
    assert low - 0.002 < ours.low <= low + 1e-5 and high - 1e-5 <= ours.high < high + 0.002


def test_it_agrees_with_drawing_the_weights():
    rng = np.random.default_rng(0)
    new, old = rng.beta(5, 1, (2, 25)) * 10
    weights = rng.dirichlet(np.ones(26), 200_000)

    def with_one(values, worst):
        return weights @ np.append(values, worst)

    change, ratio = (f(new, old, bounds=(0, 10)) for f in (intervals.difference, intervals.ratio))
    assert change.low == pytest.approx(np.quantile(with_one(new - old, -10), 0.025), rel=0.01)
    assert change.high == pytest.approx(np.quantile(with_one(new - old, 10), 0.975), rel=0.01)
    expected = np.quantile(with_one(new, 0) / with_one(old, 10), 0.025)
    assert ratio.low == pytest.approx(expected, rel=0.003)
    expected = np.quantile(with_one(new, 10) / with_one(old, 0), 0.975)
    assert ratio.high == pytest.approx(expected, rel=0.003)


@pytest.mark.parametrize("bounds", [None, (0, 1)])
@pytest.mark.parametrize("are_successes", [False, True])
def test_a_task_weighs_the_same_however_many_episodes_it_has(bounds, are_successes):
    new, old = [np.ones(200), np.zeros(20)], [np.zeros(200), np.ones(20)]
    found = over_tasks(new, old, confidence=0.95, bounds=bounds, are_successes=are_successes)
    assert (found.point, found.n) == (pytest.approx(0, abs=1e-9), 220) and not found.low > 0


def test_how_tasks_differ_from_each_other_is_no_noise():
    scores = np.random.default_rng(0).normal([[10], [500], [4000]], 1, (3, 30))
    found = over_tasks(list(scores), confidence=0.95, bounds=None, are_successes=False)
    assert found.high - found.low == pytest.approx(2 * 1.96 / 90**0.5, rel=0.15)


def test_copies_of_one_task_on_the_same_seeds_add_no_evidence():
    new, old = np.random.default_rng(0).random((2, 60)) < 0.7
    terms = {"confidence": 0.95, "bounds": None, "are_successes": True}
    copies = over_tasks([new] * 5, [old] * 5, seeds=[np.arange(60)] * 5, **terms)
    assert copies.low == pytest.approx(intervals.difference(new, old).low)
