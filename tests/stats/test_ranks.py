import numpy as np
import pytest
from scipy import stats

from pytest_simgate.stats.ranks import auroc, auroc_difference, dose_response

REAL, SIMULATED, NOISE = np.random.default_rng(0).normal(size=(3, 60))


def width(interval):
    return interval.high - interval.low


def mann_whitney(scores, reference):
    return stats.mannwhitneyu(scores, reference).statistic / len(scores) / len(reference)


def test_auroc_agrees_with_mann_whitney_and_delong_when_scores_tie():
    scores, reference = np.round(SIMULATED + 0.5), np.round(REAL)
    interval = auroc(scores, reference)
    wins = (np.sign(scores[:, None] - reference) + 1) / 2
    delong_variance = sum(wins.mean(axis).var(ddof=1) / 60 for axis in (0, 1))
    assert interval.point == pytest.approx(mann_whitney(scores, reference))
    assert width(interval) == pytest.approx(3.92 * delong_variance**0.5, rel=0.05)


def test_more_frames_of_the_same_episodes_add_no_certainty():
    episodes = np.repeat(np.arange(60), 3)
    copied = auroc(
        np.repeat(SIMULATED, 3),
        np.repeat(REAL, 3),
        clusters=episodes,
        reference_clusters=episodes + 60,
    )
    assert width(copied) == pytest.approx(width(auroc(SIMULATED, REAL)))


def test_an_episode_on_both_sides_is_drawn_for_both():
    episodes, twin = np.arange(60), REAL + 0.3
    joint = auroc(twin, REAL, clusters=episodes, reference_clusters=episodes)
    assert width(joint) < 0.7 * width(auroc(twin, REAL))


def test_perfect_separation_is_not_certainty():
    interval = auroc(SIMULATED + 100, REAL)
    assert interval.point == 1 and interval.low < 0.95


def test_a_difference_is_paired_by_pose():
    interval = auroc_difference(SIMULATED + 0.2, SIMULATED, REAL)
    expected = mann_whitney(SIMULATED + 0.2, REAL) - mann_whitney(SIMULATED, REAL)
    assert interval.point == pytest.approx(expected) and interval.low > 0


def test_unchanged_scores_give_a_bound_but_saturated_ones_do_not():
    unchanged = auroc_difference(SIMULATED, SIMULATED, REAL)
    assert unchanged.high == pytest.approx(0.06, abs=0.001) and not unchanged.caveat
    assert "saturated" in auroc_difference(SIMULATED + 200, SIMULATED + 100, REAL).caveat


def payload(shifts):
    outcomes = [NOISE, NOISE - 1 + REAL, NOISE - 2 - REAL]
    scores = [SIMULATED + shift for shift in shifts]
    return dose_response(outcomes, scores, SIMULATED - 0.5, REAL, REAL), outcomes, scores


def test_the_payload_is_the_fitted_slope_times_the_span():
    interval, outcomes, scores = payload([0.5, 1, 1.5])
    axis = [mann_whitney(each, REAL) for each in scores]
    slope = stats.linregress(axis, np.mean(outcomes, axis=1)).slope
    assert interval.point == pytest.approx(slope * (mann_whitney(SIMULATED - 0.5, REAL) - axis[0]))
    assert 0 < interval.low < interval.point < interval.high and not interval.caveat


@pytest.mark.parametrize(
    ("shifts", "why"), [([50, 60, 70], "saturated"), ([1, 2, 70], "saturated"), ([1] * 3, "differ")]
)
def test_no_slope_rests_on_a_saturated_or_flat_axis(shifts, why):
    assert why in payload(shifts)[0].caveat
