import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import pytest_simgate as simgate
from pytest_simgate.errors import DesignError
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.results.record import Record
from pytest_simgate.results.table import Table
from pytest_simgate.results.view import Results

SEEDS = 100


def family(z_scores):
    """Arms whose means lie this many standard errors from zero."""
    arms = [f"arm{index}" for index in range(len(z_scores))]
    design = simgate.Experiment("e", seeds=range(SEEDS), arms=arms).design()
    noise = stats.zscore(stats.norm.ppf((np.arange(SEEDS) + 0.5) / SEEDS))
    records = [
        Record("e", seed, arm, "default", "ok", {"cm": noise[seed] + z / SEEDS**0.5})
        for arm, z in zip(arms, z_scores, strict=True)
        for seed in range(SEEDS)
    ]
    results = Results("e", [], Evidence(Table({"e": design}, records)), {"e/main": SEEDS}, [])
    return results, [results.sample("cm", arm=arm).mean() for arm in arms]


@pytest.mark.parametrize(
    "z_scores", [(2.1, 0, 0, 0), (2.1, -4, 5, 3), (2.1, 2.1, 5, 0), (2.1, 2.35, 9, 9)]
)
def test_agrees_with_statsmodels(z_scores):
    results, estimates = family(z_scores)
    expected = multipletests(2 * stats.norm.sf(np.abs(z_scores)), method="holm")[0]
    assert [check.holds for check in results.each_excludes(estimates, 0)] == list(expected)
    assert len(results.evidence.interval_checks) == len(estimates)
    assert all(each.checks or each in estimates for each, _ in results.evidence.estimates)


def test_a_result_that_passes_alone_does_not_pass_as_the_best_of_four():
    results, estimates = family((2.1, 0, 0, 0))
    assert estimates[0].excludes(0).holds
    assert results.any_excludes(estimates, 0).outcome == "inconclusive"
    with pytest.raises(DesignError, match="one or more"):
        results.any_excludes([], 0)
