"""A protocol in a user's own module, here the stress ladder on a stock MuJoCo task."""

import json

import pytest

from pytest_simgate.cli import main

pytest.importorskip("mujoco")

LAB = """
import pytest_simgate as simgate

pole = simgate.Task("InvertedPendulum-v5", max_ticks=100, metrics=lambda episode, _: {
    "success": len(episode.actions) == 100
})
GAIN = 4.0


def load(gain=GAIN):
    return lambda seen: [(seen.raw @ [0.3, float(gain), 0.5, 0.6]).clip(-3, 3)]
"""
SUITE = """
import lab
import pytest_simgate as simgate

ladder = simgate.stress_ladder(
    lab.pole, policy="lab:load", name="pole", seeds=range(30), control=(40.0, 1.0)
)
"""
OWN_GATE = """
@ladder.gate
def test_mine(results):
    assert results.sample("return", arm="first", tier="nominal").mean().at_least(1000)
"""


@pytest.fixture
def run(pytester):
    pytester.makepyfile(lab=LAB, test_pole=SUITE)
    pytester.syspathinsert()
    pytester.makeconftest(  # videos are most of the cost
        "from pytest_simgate.report import build\nbuild.build_reports = lambda *_: ''"
    )

    def run(*arguments):
        result = pytester.runpytest_subprocess("-q", "--simgate-dir=run", *arguments)
        summary = pytester.path / "run/summary.json"
        return result, json.loads(summary.read_text()) if summary.exists() else None

    return run


def test_it_brings_its_gates_and_says_what_it_did_not_ask(run):
    result, summary = run()
    assert result.ret == 0
    assert {gate["status"] for gate in summary["gates"]} == {"passed"}
    assert "friction" in summary["findings"]["pole"]["sentence"].partition("Not asked")[2]


def test_a_gate_of_ones_own_counts(pytester, run):
    pytester.makepyfile(test_pole=SUITE + OWN_GATE)
    result, summary = run()
    failed = [gate["id"] for gate in summary["gates"] if gate["status"] == "failed"]
    assert (result.ret, failed) == (1, ["test_pole.py::test_mine"])


def test_a_policy_with_other_options_turns_it_red(run):
    result, summary = run("--simgate-policy=policy=lab:load?gain=0.0")
    failed = [gate["id"] for gate in summary["gates"] if gate["status"] == "failed"]
    assert result.ret == 1 and "test_nominal_is_competent" in failed[0]


def test_a_registration_freezes_a_task_that_is_declared_elsewhere(pytester, run):
    assert main(["register", "."]) == 0
    pytester.makepyfile(lab=LAB.replace("max_ticks=100", "max_ticks=9"))
    result, _ = run()
    assert result.ret != 0 and "regist" in result.stdout.str() + result.stderr.str()
