from functools import partial

import numpy as np
import pytest
from scipy.stats import binom, norm

from pytest_simgate import Episode
from pytest_simgate.protocols.stress_ladder import search as searching
from pytest_simgate.protocols.stress_ladder.ladder import Ladder

DIRECTIONS = searching.directions(Ladder())
breaking_point = partial(searching.breaking_point, DIRECTIONS["heavier"])


def search(direction, succeeds, applied=lambda mass: True):
    def run(seed, stress):
        success = succeeds(stress.mass, stress.friction)
        return Episode(
            [], [], [], metrics={"success": success, "stress_applied": applied(stress.mass)}
        )

    return searching.first_failure(run, 0, DIRECTIONS[direction])[0].metrics


@pytest.mark.parametrize(
    ("direction", "succeeds", "edge"),
    [
        ("heavier", lambda mass, _: mass < 37, 37),
        ("heavier", lambda mass, _: mass < 1.01, 1.01),
        ("heavier", lambda mass, _: not 3 < mass < 20 and mass < 500, 3),  # the first edge
        ("lighter", lambda mass, _: mass > 1 / 7, 7),
        ("slippery", lambda _, friction: friction > 1 / 900, 900),
    ],
)
def test_the_first_failure_is_bracketed_within_a_tenth(direction, succeeds, edge):
    found = search(direction, succeeds)
    assert found["held_factor"] <= edge <= found["edge_factor"] < 1.1 * found["held_factor"]
    assert not found["success"]


def test_a_seed_that_never_fails_stops_at_the_last_factor():
    found = search("lighter", lambda *_: True)
    assert (found["success"], found["held_factor"], found["edge_factor"]) == (True, 8, 8)


def test_one_unapplied_episode_taints_the_search():
    assert not search("heavier", lambda mass, _: mass < 37, lambda mass: mass != 4)[
        "stress_applied"
    ]


def test_the_interval_is_the_binomial_one_and_covers_the_true_quantile():
    edges = np.arange(1.0, 41)
    found = breaking_point(edges - 0.01, edges)
    low, high = binom.ppf([0.025, 0.975], 40, 0.2)
    assert (found.low, found.point, found.high) == (low - 0.01, 8, high + 1)

    samples, truth = np.random.default_rng(0).lognormal(3, 1, (300, 40)), np.exp(3 + norm.ppf(0.2))
    intervals = [breaking_point(each / 1.001, each) for each in samples]
    assert np.mean([each.low <= truth <= each.high for each in intervals]) >= 0.94


def test_too_few_seeds_or_no_failure_leave_the_interval_open():
    assert breaking_point(np.full(5, 30.0), np.full(5, 32.0)).low == 1
    assert breaking_point(np.full(40, 8.0), np.full(40, 8.0))[1:4] == (np.inf, 8, np.inf)
