import re
import subprocess
import sys

import numpy as np
import pytest

from pytest_simgate.cli import main
from pytest_simgate.stats import intervals, power, proportions
from pytest_simgate.stats.prospect import Prospect

SUITE = """
import random
import pytest_simgate as simgate

exp = simgate.Experiment(
    "screen", seeds=range(100), arms=["base", "blur", "black", "late"], burned_seeds=range(500, 600)
)
first = exp.stage("first", arms=["base", "blur"])
control = exp.stage("control", arms=["black"], first_seeds=25, after=[first])
late = exp.stage("late", arms=["late"], after=[control], when=lambda results: False)

@exp.episodes
def test_episode(case, record):
    assert case.seed >= 500
    record(success=False, cm=(case.arm != "base") * (-1) ** case.seed * (1 + case.seed % 5 / 100))

def gap(results, metric, arm, seeds=100):
    base = results.sample(metric, arm="base").first(seeds)
    return results.sample(metric, arm=arm).difference(base)

@first.gate
def test_no_worse(results):
    assert gap(results, "success", "blur").at_least(-0.1)
    assert gap(results, "cm", "blur").at_least(-0.3)
    assert gap(results, "cm", "blur").within(-0.1, 0.1)
    assert False

@control.gate
def test_control(results):
    assert gap(results, "cm", "black", 25).excludes(0)
"""


def number(pattern, text):
    return float(re.search(pattern, text)[1].replace(",", ""))


def planned(folder, suite):
    (folder / "test_screen.py").write_text(suite)
    command = [sys.executable, "-m", "pytest_simgate.cli", "plan", "."]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_nothing_is_projected_from_a_pilot_that_crashed(tmp_path):
    done = planned(tmp_path, SUITE.replace("case.seed >= 500", "case.seed != 503, 'no driver'"))
    assert done.returncode == 2 and "seed503: no driver" in done.stderr


def test_a_suite_is_piloted_on_burned_seeds_past_its_stops(tmp_path):
    said = planned(tmp_path, SUITE).stdout
    assert "burned seeds: 500-509" in said
    assert re.search(r"screen/control +25 ", said) and re.search(r"total +325 +0:00:0", said)
    assert "floor: success of base" in said and "weak control: black has 25 seeds" in said
    assert "the margin is too narrow" in said and "at least -0.1: power 100%" in said
    # The pilot's spread is 1.02, so the standard error is 0.102 at 100 seeds and 0.204 at 25.
    assert number(r"at least -0.3: power (\d+)%", said) == pytest.approx(84, abs=5)
    assert number(r"smallest detectable effect ([\d.]+)", said) == pytest.approx(0.66, abs=0.08)
    assert not (tmp_path / "reports").exists()


@pytest.fixture
def plan(capsys):
    return lambda options: (main(["plan", *options.split()]), "".join(capsys.readouterr()))


def test_seeds_for_successes(plan):
    said = plan("--baseline-rate 0.7 --discordance 0.2 --margin 0.1 --seeds 100")[1]
    assert 215 <= number(r"(\d+) paired seeds give 90%", said) <= 225
    assert number(r"100 paired seeds give (\d+)%", said) == pytest.approx(58, abs=3)


def test_seeds_for_a_number_follow_the_textbook_formula(plan):
    expected = ((1.96 + 1.2816) * 2 / 0.5) ** 2
    assert number(r"(\d+) paired", plan("--sd 2 --margin 0.5")[1]) == np.ceil(expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "give a SUITE"),
        ("--baseline-rate 80 --margin 0.1", "fractions"),
        ("--baseline-rate 0.8 --candidate-rate 0.7 --margin 0.1", "no number of seeds"),
        ("--baseline-rate 0.9 --discordance 0.5 --margin 0.1", "from 0 to 0.2"),
        ("--sd nan --margin 1", "positive"),
    ],
)
def test_an_unanswerable_question_says_why(plan, options, cause):
    status, said = plan(options)
    assert status == 2 and cause in said


def test_exact_power_is_how_often_the_gate_passes():
    wins, losses, _ = np.random.default_rng(0).multinomial(80, [0.15, 0.1, 0.75], 20_000).T
    passed = proportions.tango(wins, losses, 80, 0.95)[0] >= -0.05
    assert power.success_power(80, 0.15, 0.1, 0.05) == pytest.approx(passed.mean(), abs=0.01)


def test_a_rate_near_zero_is_forecast_exactly():
    # At 20 seeds only 0 or 1 successes give a Wilson interval under 0.25.
    prospect = Prospect.of_rate(20, 0.95)
    assert prospect.clears(0, 0.25, -1) == prospect.clears(1, 0.75, 1) == 1
    needed = prospect.truth_needed(0.25, -1, 0.9)
    assert (1 - needed) ** 20 + 20 * needed * (1 - needed) ** 19 == pytest.approx(0.9, abs=0.002)
    assert prospect.truth_needed(0.1, -1, 0.9) is None


def test_pairs_are_forecast_alike_in_both_directions():
    prospect = Prospect.of_pairs(220, 0.2, 0.95)
    assert prospect.truth_needed(-0.1, 1, 0.9) == pytest.approx(0, abs=0.003)
    assert prospect.truth_needed(0.1, -1, 0.9) == pytest.approx(0, abs=0.003)


def test_the_suggested_seeds_would_just_settle_it():
    values = np.resize(np.linspace(-1.7, 1.9, 20), 2000)
    needed = power.seeds_to_settle(intervals.mean(values[:40]), 0)
    assert intervals.mean(values[:needed]).low == pytest.approx(0, abs=0.02)
    assert power.seeds_to_settle(intervals.mean(np.zeros(40)), 1) is None
