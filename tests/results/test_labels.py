"""What is concluded does not depend on how the seeds are numbered."""

import numpy as np
import pytest

import pytest_simgate as simgate
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.results.record import Record
from pytest_simgate.results.table import Table

CM = np.random.default_rng(0).normal([[[0]], [[1]]], 1, (2, 2, 48))  # by arm, tier and episode


def results_of(labels, **declared):
    design = simgate.Experiment("e", range(48), ["old", "new"], ["x", "y"], **declared).design()
    records = [
        Record("e", int(seed), arm, tier, "ok", {"cm": CM[a, t, index], "scene": index // 4})
        for index, seed in enumerate(labels)
        for a, arm in enumerate(design.arms)
        for t, tier in enumerate(design.tiers)
    ]
    return simgate.Results("e", [], Evidence(Table({"e": design}, records)), {"e/main": 48}, [])


@pytest.mark.parametrize("declared", [{}, {"bounds": {"cm": (-9, 9)}}])
@pytest.mark.parametrize("cluster_by", [None, "scene"])
def test_relabelled_seeds_give_the_same_intervals(declared, cluster_by):
    def ends(labels):
        results = results_of(labels, **declared)
        new, old = (
            results.sample("cm", arm=arm, tier="x", cluster_by=cluster_by) for arm in ("new", "old")
        )
        over = results.by_tier("cm", arm="new").difference(results.by_tier("cm", arm="old"))
        found = (new.mean(), new.difference(old), new.auroc(old), over)
        return [end for each in found for end in (each.low, each.high)]

    assert ends(np.random.default_rng(1).permutation(48)) == pytest.approx(ends(range(48)))


def test_the_order_of_looks_does_not_follow_the_list_or_the_numbers():
    def order(seeds):
        return simgate.Experiment("e", seeds, sequential=simgate.Sequential()).design().seeds

    assert order(range(500)) == order(range(499, -1, -1))
    assert len({seed // 50 for seed in order(range(500))[:40]}) == 10


def test_a_one_sided_family_is_not_upset_by_a_gain():
    results = results_of(range(48))
    gains = results.by_tier("cm", arm="new").differences(results.by_tier("cm", arm="old"))
    assert results.any_excludes(gains, 0) and results.any_above(gains, 0)
    assert results.all_at_least(gains, 0) and not results.any_below(gains, 0)
    assert not results.all_at_most(gains, 0)
    assert results.evidence.estimates[-1][0].confidence == 0.975
