"""What the plugin itself costs, through the pytest command."""

import os
import subprocess
import sys
import time

import pytest

EXPERIMENT = """
import pytest_simgate as simgate
exp = simgate.Experiment("e", range({cases} // 2), arms=["a", "b"])

@exp.episodes
def test_episode(case, record):
    sum(range({work}))
    record(success=case.seed % 3 > 0, progress_cm=case.seed % 7)

@exp.gate
def test_gate(results):
    a, b = (results.sample("success", arm=arm) for arm in "ab")
    assert b.difference(a).at_least(-0.5)
"""
PLAIN = """
import pytest

@pytest.mark.parametrize("case", range({cases}))
def test_plain(case):
    pass
"""


def start(folder, source, *arguments):
    folder.mkdir(exist_ok=True)
    (folder / "test_it.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)


def cost(process):
    """CPU seconds and peak megabytes."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


@pytest.mark.parametrize("cases", [2_000, 20_000, 100_000])
def test_cost_per_case(publish, tmp_path, cases):
    """Start to report, beside as many empty tests in plain pytest."""
    ours_s, ours_mb = cost(start(tmp_path / "ours", EXPERIMENT.format(cases=cases, work=0)))
    plain_s, plain_mb = cost(start(tmp_path / "plain", PLAIN.format(cases=cases)))
    publish(
        f"plugin_case_{cases}",
        ours=1000 * ours_s / cases,
        baseline=1000 * plain_s / cases,
        unit="CPU ms a case",
        ours_mb=ours_mb,
        baseline_mb=plain_mb,
    )


MANY_GATES = """
import itertools, pytest, pytest_simgate as simgate
exp = simgate.Experiment("e", range(800), arms=[f"arm{{n}}" for n in range(20)])

@exp.episodes
def test_episode(case, record):
    record(success=(case.seed + 7 * int(case.arm[3:])) % 97 > 20)

@exp.gate
@pytest.mark.parametrize("bound", [-0.5, -0.4][:{gates}])
@pytest.mark.parametrize("arms", [*itertools.permutations(exp.arms, 2)][:{gates}], ids="-".join)
def test_gate(results, arms, bound):
    a, b = (results.sample("success", arm=arm) for arm in arms)
    assert b.difference(a).at_least(bound)
"""


@pytest.mark.parametrize("workers", [0, 2])
def test_cost_of_many_gates(publish, tmp_path, workers):
    """760 gates over 16,000 cases, beside one gate over the same cases."""
    ours_s, one_s = (
        cost(start(tmp_path / str(gates), MANY_GATES.format(gates=gates), f"-n{workers}"))[0]
        for gates in (760, 1)
    )
    publish(f"many_gates_n{workers}", ours=ours_s, baseline=one_s, unit="CPU s")


def test_cost_without_an_experiment(publish, tmp_path):
    source = PLAIN.format(cases=1)
    rounds = [
        [cost(start(tmp_path, source, *off))[0] for off in ([], ["-p", "no:simgate"])]
        for _ in range(9)
    ]
    ours_s, plain_s = map(min, zip(*rounds, strict=True))
    publish("plugin_idle", ours=1000 * ours_s, baseline=1000 * plain_s, unit="CPU ms a run")


def test_two_workers_against_two_processes(publish, tmp_path):
    work, cases = 10_000_000, 400  # about 0.1 s a case
    started_s = time.monotonic()
    cost(start(tmp_path / "both", EXPERIMENT.format(cases=cases, work=work), "-n", "2"))
    middle_s = time.monotonic()
    halves = [start(tmp_path / n, EXPERIMENT.format(cases=cases // 2, work=work)) for n in "ab"]
    for half in halves:
        cost(half)
    publish(
        "two_workers",
        ours=middle_s - started_s,
        baseline=time.monotonic() - middle_s,
        unit="wall s",
    )
