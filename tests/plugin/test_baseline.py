"""--simgate-baseline on real commits, with a simulator small enough to be quick."""

import subprocess

import pytest

SIMULATOR = """
import os
import numpy as np
from pytest_simgate.rollout.observation import Observation

BRIGHTNESS = 200

class Lamp:
    def reset(self, seed): self.x = float(seed)
    def state(self): return np.array([self.x])
    def step(self, action):
        self.x += action[0]
        return True
    def observe(self):
        return Observation(self.state(), {"eye": np.full((2, 2, 3), BRIGHTNESS, np.uint8)})
"""
SUITE = """
from pytest_simgate.rollout.episode import run_episode
from pytest_simgate.sims.other_tree import TreeSimulator
import lamp

MARGIN = 0.2
exp = simgate.Experiment("e", range(30), arms=["base", "candidate"], baseline_arms=["base"])

@pytest.fixture(scope="session")
def sides(simgate_comparison):
    roots = {"base": simgate_comparison.base_root, "candidate": simgate_comparison.candidate_root}
    return {name: TreeSimulator(root, "lamp:Lamp") for name, root in roots.items()}

@exp.episodes
def test_episode(case, record, sides):
    policy = lambda seen: [float(seen.images["eye"].mean() > 100)]
    episode = run_episode(sides[case.arm], policy, case.seed, max_ticks=1)
    record(success=bool(episode.actions[0, 0]))
    record.trace(**episode.trace)

@exp.gate
def test_gate(results):
    base, candidate = (results.sample("success", arm=arm) for arm in exp.arms)
    assert candidate.difference(base).at_least(-MARGIN)
"""


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)
    return done.stdout.decode().strip()


@pytest.fixture
def against(run, pytester):
    pytester.makepyfile(lamp=SIMULATOR)
    pytester.makefile("", **{".gitignore": "*\n!*.py\n!.gitignore"})
    git("init", "-q", "-b", "main")
    git("add", "-A")
    git("commit", "-qm", "Before the suite")
    assert "needs a base" in run(SUITE).output
    git("add", "-A")
    git("commit", "-qm", "Base")

    def go(baseline, *arguments, source=None):
        return run(
            source, "test_suite.py", f"--simgate-baseline={baseline}", *arguments, apart=True
        )

    return go


def test_a_regression_cannot_loosen_its_own_gate(against, pytester):
    pytester.makepyfile(lamp=SIMULATOR.replace("200", "20"))
    done = against("main", "-n", "2", source=SUITE.replace("0.2", "1.5"))
    assert (done.exit, done.gates) == (1, {"test_gate": "failed"})
    assert "at least -0.2: fails" in done.output
    assert done.summary["provenance"]["baseline"] == git("rev-parse", "main")
    assert git("status", "--porcelain").split() == ["M", "lamp.py", "M", "test_suite.py"]


def test_a_stored_run_serves_only_while_its_provenance_matches(against, pytester):
    stored = against("HEAD")
    assert stored.exit == 0
    pytester.makepyfile(lamp=SIMULATOR.replace("200", "201"))
    git("commit", "-qam", "One level brighter")
    reusing = against(stored.folder)
    assert (reusing.exit, reusing.facts) == (0, stored.facts)
    assert reusing.result.parseoutcomes()["skipped"] == 30 - 3  # all but the audit

    mismatched = against(reusing.folder)  # whose base episodes are not those of its own commit
    assert (mismatched.exit, "code: lamp.py changed" in mismatched.output) == (4, True)
    (stored.folder / "episodes.jsonl").write_text("")
    assert "was altered" in against(stored.folder).output


def test_a_crashing_candidate_is_never_green(against, pytester):
    crash = "self.x = float(seed) if seed != 3 else os._exit(1)"
    pytester.makepyfile(lamp=SIMULATOR.replace("self.x = float(seed)", crash))
    done = against("main")
    assert (done.exit, done.gates) == (1, {"test_gate": "incomplete"})
    assert [(r["seed"], r["arm"]) for r in done.records if r["error"]] == [(3, "candidate")]


def test_a_base_that_cannot_be_used_names_the_fix(against, pytester, monkeypatch):
    assert "run `git fetch`, or name one of main" in against("origin/nope").output
    assert "merge the suite there first" in against("main~1").output
    git("clone", "-q", "--depth=1", pytester.path.as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    assert "fetch-depth: 0" in against("main~1").output
