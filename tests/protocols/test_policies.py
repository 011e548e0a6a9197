"""The policy gate and the race, through pytest."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

import pytest_simgate as simgate
from pytest_simgate.cli import main
from tests.plugin.conftest import run  # noqa: F401

GATE = """
import dice
gate = simgate.policy_gate(
    dice.tasks("abc"), baseline="dice:load?{}", candidate="dice:load?{}", seeds=range({})
)
"""
RACE = """
import dice
rates = {}
best = simgate.best_policy(
    dice.tasks("ab"), policies={{name: f"dice:load?rate={{rates[name]}}" for name in rates}},
    seeds=range({}),
)
"""


@pytest.fixture
def go(run, pytester):  # noqa: F811
    shutil.copy(Path(__file__).with_name("dice.py"), pytester.path)
    return run


def sentence(done):
    return next(iter(done.summary["findings"].values()))["sentence"]


def test_an_equal_policy_passes_early_and_its_run_verifies_and_compares(go, capsys):
    done = go(GATE.format("", "", 100))
    assert (done.exit, done.summary["verdicts"]) == (0, {"policy_gate": "no-worse"})
    assert len(done.records) < 200 and "are they one policy?" in sentence(done)
    assert {each["task"] for each in done.records} == {"a", "b", "c"}
    assert len(done.summary["findings"]["policy_gate"]["notes"]) == 3
    assert main(["verify", str(done.folder)]) == 0
    capsys.readouterr()
    assert main(["compare", str(done.folder), "--margin=0.1", "--json"]) == 0
    assert [task["name"] for task in json.loads(capsys.readouterr().out)["tasks"]] == [*"abc"]
    assert go(None, "--simgate-resume", folder=done.folder).exit == 0


def test_a_task_that_falls_is_named_though_the_mean_holds(go):
    done = go(GATE.format("rate=0.5&b=0.9", "rate=1&b=0.2", 100))
    failed = [name for name, status in done.gates.items() if status == "failed"]
    assert (done.exit, failed) == (1, ["test_task_is_no_worse[b]"])
    assert sentence(done).startswith("No, the candidate is worse: b changes by -")


def test_episodes_go_to_the_task_that_is_undecided_whatever_the_workers(go):
    done = go(GATE.format("rate=0.3&b=0.9", "rate=1&b=0.65", 100))
    counts = Counter(each["tier"] for each in done.records)
    assert done.exit == 0 and counts["b"] > counts["a"] == counts["c"]
    assert go(None, "-n", "2").facts == done.facts


def test_a_loss_spread_over_the_tasks_fails_the_mean(go):
    done = go(GATE.format("rate=0.9", "rate=0.7", 100))
    assert done.gates["test_mean_is_no_worse"] == "failed"
    assert done.summary["verdicts"] == {"policy_gate": "worse"}


def test_two_policies_that_never_succeed_do_not_pass(go):
    done = go(GATE.format("rate=0", "rate=0", 40))
    assert (done.exit, done.gates["test_mean_is_no_worse"]) == (1, "passed")
    assert "too little to lose" in sentence(done)


def test_the_race_drops_the_beaten_and_names_its_winner(go):
    done = go(RACE.format({"poor": 0.1, "good": 0.9, "close": 0.88}, 200))
    assert (done.exit, done.summary["verdicts"]) == (0, {"best_policy": "good"})
    counts = Counter(each["arm"] for each in done.records)
    assert counts["poor"] == 20 < counts["close"] == counts["good"] < 400
    assert done.summary["findings"]["best_policy"]["notes"][-1].endswith("rank 3.")
    assert main(["verify", str(done.folder)]) == main(["compare", str(done.folder)]) == 0


def test_a_gate_that_keeps_a_beaten_policy_running_does_not_crown_it(go):
    own = """
@best.gate
def test_all_are_sane(results):
    assert results.by_tier("success", arm="poor").mean().at_least(0.25)
"""
    done = go(RACE.format({"poor": 0.45, "good": 1}, 200) + own)
    counts = Counter(each["arm"] for each in done.records)
    assert counts["poor"] > counts["good"] and done.summary["verdicts"] == {"best_policy": "good"}


def test_another_metric_gets_margins_on_its_own_scale():
    terms = {"baseline": "m:a", "candidate": "m:b", "metric": "return", "bounds": (0, 50)}
    gate = simgate.policy_gate(simgate.Task("Unbuilt-v0"), **terms)
    assert (gate.margin, gate.task_margin) == (5, 20)


def test_a_gate_on_two_tasks_can_be_planned(go, pytester, capsys):
    go(GATE.format("", "rate=0.75", 50).replace("abc", "ab"), "--collect-only")
    assert main(["plan", str(pytester.path)]) == 0
    assert "mean of 2 tiers: expect" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("rates", "seeds", "why"),
    [({"x": 0.6, "y": 0.61}, 10, "More seeds"), ({"x": 0, "y": 0}, 60, "floor")],
)
def test_a_race_that_cannot_tell_is_not_green(go, rates, seeds, why):
    done = go(RACE.format(rates, seeds))
    assert (done.exit, done.summary["verdicts"]) == (1, {"best_policy": "tied"})
    assert why in sentence(done)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"abc"', '"aab"', "2 tasks are called a"),
        ('"abc"', '""', "one or more simgate.Task"),
        ("seeds=", "margin=10, seeds=", "below 1"),
        ("seeds=", "metric='return', seeds=", "bounds=(0, 20)"),
    ],
)
def test_a_declaration_that_cannot_work_says_why(go, old, new, message):
    done = go(GATE.format("", "", 20).replace(old, new))
    assert (done.exit, message in done.output) == (2, True)
