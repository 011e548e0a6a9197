import tracemalloc

import numpy as np
import pytest
from scipy import stats

from pytest_simgate.errors import DesignError
from pytest_simgate.stats import bootstrap, intervals

PROGRESS_CM = np.linspace(0, 10, 60)


def ends(interval):
    return interval.low, interval.high


@pytest.mark.parametrize("n", [20, 33, 101])
def test_ordinary_floats_get_exactly_the_documented_bootstrap(n):
    values, baseline = np.random.default_rng(n).normal(8, 1, (2, n))
    rows = np.random.default_rng(0).integers(n, size=(10_000, n))
    for interval, draws in [
        (intervals.mean(values), values[rows].mean(1)),
        (intervals.difference(values, baseline), (values - baseline)[rows].mean(1)),
        (intervals.ratio(values, baseline), values[rows].mean(1) / baseline[rows].mean(1)),
    ]:
        assert ends(interval) == pytest.approx(np.percentile(draws, [2.5, 97.5]), rel=1e-12)
        assert not interval.caveat


def test_agrees_with_scipy():
    values = np.random.default_rng(3).normal(0.3, 1, 80)
    theirs = stats.bootstrap([values], np.mean, method="percentile", random_state=1)
    assert ends(intervals.mean(values)) == pytest.approx(theirs.confidence_interval, abs=0.015)
    p_value = intervals.difference(values, np.zeros(80)).p_value
    assert p_value == pytest.approx(stats.ttest_1samp(values, 0).pvalue, abs=0.02)


def test_nineteen_seeds_support_no_check():
    assert intervals.mean(PROGRESS_CM[:19]).caveat == "fewer than 20 seeds"


def test_twenty_zeros_prove_no_bound():
    zeros = np.zeros(20)
    for interval in (intervals.mean(zeros), intervals.difference(zeros, zeros)):
        assert ends(interval) == (-np.inf, np.inf) and interval.caveat


@pytest.mark.parametrize("shift", [0, 0.1])
def test_arms_that_move_together_get_the_rule_of_three_scaled_by_their_spread(shift):
    interval = intervals.difference(PROGRESS_CM + shift, PROGRESS_CM)
    assert ends(interval) == pytest.approx((shift - 0.6, shift + 0.6), abs=0.03)


def test_an_unchanged_arm_passes_a_centimetre_even_at_a_sequential_look():
    assert intervals.difference(PROGRESS_CM, PROGRESS_CM, confidence=0.99).low > -1


def test_one_tiny_change_is_no_more_convincing_than_none():
    nudged = PROGRESS_CM + 0.001 * (np.arange(60) == 7)
    assert intervals.difference(nudged, PROGRESS_CM).low < -0.55


@pytest.mark.parametrize("baseline", [np.zeros(30), np.linspace(-1, 1.2, 30)])
def test_a_ratio_to_a_mean_that_may_be_zero_is_unbounded(baseline):
    interval = intervals.ratio(np.ones(30), baseline)
    assert ends(interval) == (-np.inf, np.inf) and interval.caveat


def test_copies_within_a_cluster_add_no_certainty():
    values = np.random.default_rng(0).normal(size=25)
    copied = intervals.mean(np.repeat(values, 8), clusters=np.repeat(np.arange(25), 8))
    t_interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert ends(copied) == pytest.approx(t_interval, abs=0.03)
    assert intervals.mean(values, clusters=np.arange(25) % 9).caveat == "fewer than 10 clusters"


def test_clustered_successes_are_bounded_by_the_number_of_clusters():
    interval = intervals.mean(np.ones(200, bool), clusters=np.arange(200) % 10)
    assert ends(interval) == pytest.approx((0.73, 1), abs=0.01)


def test_memory_does_not_grow_with_resamples_times_seeds():
    values = np.random.default_rng(0).normal(size=3000)
    tracemalloc.start()
    intervals.mean(values)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20e6


def test_very_large_samples_use_the_normal_limit():
    values = np.random.default_rng(0).normal(size=bootstrap.NORMAL_LIMIT_FROM)
    t_interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert ends(intervals.mean(values)) == pytest.approx(t_interval, abs=1e-5)


@pytest.mark.parametrize(
    ("values", "baseline", "confidence"),
    [([], [], 0.95), ([1.0, 2], [1.0], 0.95), ([np.nan], [1.0], 0.95), ([True], [True], 95)],
)
def test_unusable_input_is_refused(values, baseline, confidence):
    with pytest.raises(DesignError):
        intervals.difference(values, baseline, confidence=confidence)
