"""`?python=` and `?batch=`: a policy in a process of its own."""

import json
import os
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pytest_simgate.errors import DesignError, SetupError
from pytest_simgate.rollout.observation import Observation
from pytest_simgate.rollout.policies.errors import PolicyError
from pytest_simgate.rollout.policies.load import load_policy

LAB = """
import os, time
import numpy as np

def note(name, value):
    with open(name, "a") as file:
        print(value, file=file)

def one(observation):
    note("pids", os.getpid())
    if observation.task == "die":
        os._exit(1)
    seen = observation.images["top"].mean() / 1000 + observation.raw["lift"] / len(observation.task)
    return observation.state + seen + np.random.uniform(0, 0.1)

def rows(fault="none"):
    note("pids", os.getpid())
    last = [0]
    def act(observations):
        note("calls", len({each.seed for each in observations}))
        time.sleep(0.01)
        state = np.stack([each.state for each in observations])
        noise = [[np.random.default_rng(each.seed).uniform(0, 0.1)] for each in observations]
        longest = max(len(each.task) for each in observations)
        before, last[0] = last[0], state.max()
        return state + noise + {
            "late memory": before * (state > 4) * 1e-6,
            "none": 0,
            "slot": np.arange(len(state))[:, None] * 1e-6,
            "neighbours": (state - state.mean(0)) / 100,
            "padding": longest * 1e-6,
        }[fault]
    return act
"""
SUITE = """
import numpy as np, pytest_simgate as simgate

class Point:
    max_ticks = 6
    def reset(self, seed): self.x = np.array([float(seed)])
    def observe(self): return simgate.Observation(self.x.copy())
    def step(self, action): self.x = np.array(action, float); return False
    def state(self): return self.x.copy()

exp = simgate.Experiment("point", seeds=range(40), arms=["a"])

@exp.episodes
def test_episode(case, record):
    episode = simgate.run_episode(Point(), "lab:rows?batch=3", case.seed)
    record(x=episode.states[-1, 0])
    record.trace(**episode.trace)

@exp.gate
def test_moves(results):
    assert results.sample("x", arm="a").mean().at_least(1)
"""
OWN = f"lab:one?python={sys.executable}"


@pytest.fixture(autouse=True)
def lab(pytester, monkeypatch):
    pytester.makepyfile(lab=LAB)
    monkeypatch.delitem(sys.modules, "lab", raising=False)
    pytester.syspathinsert()


@pytest.fixture
def seen(observation):
    return replace(observation, raw={"lift": np.float64(0.5), **observation.images})


def assert_all_ended():
    pids = set(map(int, Path("pids").read_text().split())) - {os.getpid()}
    assert pids
    for pid in pids:
        status = Path(f"/proc/{pid}/stat")
        for _ in range(100):
            if not status.exists() or ") Z " in status.read_text():
                break
            time.sleep(0.02)
        else:
            pytest.fail(f"{pid} still runs")


def test_another_python_gives_the_same_bits_and_is_stopped(seen):
    answers = []
    for spec in ("lab:one", OWN):
        with closing(load_policy(spec)) as policy:
            policy.reset(3)
            answers.append([policy(seen), policy(seen)])
    np.testing.assert_equal(*answers)
    assert_all_ended()


def test_an_error_or_a_death_costs_one_episode(seen):
    with closing(load_policy(OWN)) as policy:
        expected = policy(seen)
        for task, message in (("", "ZeroDivisionError|inf"), ("die", "ended. It crashed")):
            with pytest.raises(PolicyError, match=message):
                policy(replace(seen, task=task))
            policy.reset(0)
            np.testing.assert_equal(policy(seen), expected)


def test_what_cannot_start_says_why(tmp_path):
    with pytest.raises(SetupError, match="cannot run python=nowhere"):
        load_policy("lab:one?python=nowhere")
    with pytest.raises(SetupError, match="cannot import the policy lab:two"):
        load_policy(OWN.replace("one", "two", 1))
    (bare := tmp_path / "bare").write_text(f'#!/bin/sh\nexec {sys.executable} -I -S "$@"')
    bare.chmod(0o700)
    with pytest.raises(SetupError, match=r"with numpy .*No module named 'numpy'"):
        load_policy(f"lab:one?python={bare}")
    with pytest.raises(DesignError, match="leave stochastic= out"):
        load_policy("lab:rows?batch=2&stochastic=true")


@pytest.mark.parametrize("fault", ["slot", "neighbours", "padding", "late memory"])
def test_rows_that_are_not_kept_apart_are_refused(fault):
    questions = [Observation(np.array([float(x)]), task="go") for x in range(6)]
    questions.append(Observation(np.zeros(1), task="go further"))
    with (
        closing(load_policy(f"lab:rows?batch=4&fault={fault}")) as policy,
        pytest.raises(SetupError, match="its place" if fault == "slot" else "the other rows"),
    ):
        list(map(policy, questions))


def test_workers_share_one_model_and_change_no_bit(pytester):
    pytester.makepyfile(test_point=SUITE)
    traces, fullest = [], []
    for workers in (0, 2):
        arguments = f"-n{workers}", f"--simgate-dir=run{workers}"
        assert pytester.runpytest_subprocess(*arguments).ret == 0
        lines = Path(f"run{workers}/episodes.jsonl").read_text().splitlines()
        traces.append({each["seed"]: each["trace_sha256"] for each in map(json.loads, lines)})
        fullest.append(max(map(int, Path("calls").read_text().split())))
    assert traces[0] == traces[1] and len(set(traces[0].values())) == 40
    assert fullest[0] == 2 < fullest[1]  # with the rows that pad
    assert len(Path("pids").read_text().split()) == 2
    assert_all_ended()
