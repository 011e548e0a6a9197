import pytest

import pytest_simgate as simgate
from pytest_simgate.errors import DesignError
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.results.provenance import cpu_name, machine
from pytest_simgate.results.record import Record
from pytest_simgate.results.table import Table
from pytest_simgate.results.view import Results


def results_of(trace, start=lambda seed, arm: "0", **declared):
    design = simgate.Experiment("e", range(40), arms=["old", "new"], **declared).design()
    records = [
        Record(
            "e",
            seed,
            arm,
            "default",
            "ok",
            {"won": arm == "new", "ms": seed + len(arm), "scene": seed // 4, "own": seed},
            trace(seed, arm),
            start(seed, arm),
        )
        for seed in design.seeds
        for arm in design.arms
    ]
    return Results("e", [], Evidence(Table({"e": design}, records)), {"e/main": 40}, [])


def gain(results, **old):
    return results.sample("won", arm="new").difference(results.sample("won", arm="old", **old))


@pytest.mark.parametrize(("starts", "outcome"), [(1, "inconclusive"), (10, "holds"), (40, "holds")])
def test_identical_episodes_count_once(starts, outcome):
    results = results_of(lambda seed, arm: f"{seed % starts}{arm}")
    assert (gain(results).n, gain(results).at_least(0).outcome) == (starts, outcome)
    assert results.sample("won", arm="new").mean().n == starts
    assert bool(results.evidence.notes) == (starts < 40)
    assert results.sample("ms", arm="new").mean().n == 40  # not a function of the trace


def test_a_frequent_episode_keeps_its_weight():
    design = simgate.Experiment("e", range(100)).design()
    records = [
        Record("e", seed, "default", "default", "ok", {"won": seed >= 30}, str(max(seed, 29)))
        for seed in design.seeds
    ]
    results = Results("e", [], Evidence(Table({"e": design}, records)), {"e/main": 100}, [])
    rate = results.sample("won").mean()
    assert (rate.n, rate.point) == (71, pytest.approx(0.7, abs=0.01))


def test_pairs_must_start_alike_unless_declared_otherwise():
    def start(seed, arm):
        return arm if seed == 7 else "0"

    with pytest.raises(DesignError, match=r"on 1 of 40 seeds, such as 7.*starts_differ"):
        gain(results_of("{}{}".format, start))
    assert gain(results_of("{}{}".format, start, starts_differ=True)).n == 40


def test_clusters_named_on_either_side_hold_for_the_pair():
    results = results_of("{}{}".format)
    assert gain(results, cluster_by="scene").method.startswith("cluster")
    with pytest.raises(DesignError, match="different clusters"):
        results.sample("won", arm="new", cluster_by="own").difference(
            results.sample("won", arm="old", cluster_by="scene")
        )


def test_arm_cpus_are_told_apart():
    core = "processor\t: 0\nCPU implementer\t: 0x41\nCPU variant\t: 0x1\nCPU part\t: {}\n\n"
    chips = [
        core.format("0xd0c"),
        core.format("0xd40"),
        core.format("0xd40") + core.format("0xd05"),
    ]
    assert len(set(map(cpu_name, chips))) == 3
    assert cpu_name(chips[0] * 2) == cpu_name(chips[0])


def test_a_choice_of_arithmetic_kernels_makes_another_machine_type(monkeypatch):
    before = machine()["cpu"]
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Prescott")
    assert machine()["cpu"] != before
