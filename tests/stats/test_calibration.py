"""A quick pass over the measurements that calibration.md publishes."""

import numpy as np
import pytest

from pytest_simgate.stats import bootstrap
from tests.stats import calibration


@pytest.mark.parametrize("make", [calibration.rates_table, calibration.unpaired_table])
def test_the_published_exact_tables_are_current(make):
    assert make() in calibration.PAGE.read_text("utf-8")


@pytest.mark.parametrize("n", [10, 20, 50, 100])
def test_intervals_for_successes_keep_their_word(n):
    misses = [calibration.rate_misses(rate, n) for rate in calibration.RATES]
    for measure in (calibration.difference_misses, calibration.ratio_misses):
        misses += [measure(pair, n) for pair in calibration.PAIRS]
    assert max(map(sum, misses)) <= 0.08 and max(map(max, misses)) <= 0.05


@pytest.mark.parametrize("data", ["log-normal (σ = 1)", "80% zeros, else exponential"])
def test_widening_is_what_keeps_skewed_floats_covered(data, monkeypatch):
    case = calibration.FLOATS[f"mean, {data}"]
    assert max(calibration.float_misses(case, 20, replicates=500)) < 0.06
    monkeypatch.setattr(bootstrap, "_unseen_offsets", lambda *_: None)
    assert max(calibration.float_misses(case, 20, replicates=500)) > 0.1


def test_the_simulation_resamples_as_the_product_does():
    values, weights = np.random.default_rng(0).uniform(1, 2, (2, 20))
    for denominators in (None, weights):
        quick = calibration.quickly_resampled(values, denominators)
        np.testing.assert_allclose(quick, bootstrap._resampled(values, denominators), rtol=1e-5)


@pytest.mark.parametrize(
    "name", [name for name in calibration.ON_THE_BOUND if "10% lose" in name or "by task" in name]
)
def test_looking_early_does_not_pass_a_rare_total_loss(name):
    assert calibration.false_passes(name, runs=40) <= 0.075
