"""`simgate bisect` on real commits."""

import json
import subprocess
from pathlib import Path

import pytest

from pytest_simgate.cli import main

COMPARING = """
import functools, subprocess, sys
import pytest_simgate as simgate

exp = simgate.Experiment("e", range(60), arms=["base", "candidate"], baseline_arms=["base"])

@functools.cache
def lost_in(root):
    program = "import robot; print(robot.LOST)"
    return int(subprocess.check_output([sys.executable, "-SBc", program], cwd=root))

@exp.episodes
def test_episode(case, record, simgate_comparison):
    record(success=case.seed >= lost_in(getattr(simgate_comparison, f"{case.arm}_root")))
    record.trace([[case.seed]], [[0]])

@exp.gate
def test_no_worse(results):
    base, candidate = (results.sample("success", arm=arm) for arm in exp.arms)
    assert candidate.difference(base).at_least(-0.1)
"""
PLAIN = """
import pathlib, robot
import pytest_simgate as simgate

exp = simgate.Experiment("e", range(60))

@exp.episodes
def test_episode(case, record):
    record(success=case.seed >= robot.LOST * int(pathlib.Path("untracked.txt").read_text()))

@exp.gate
def test_competent(results):
    assert results.sample("success").mean().at_least(0.9)
"""
GOOD, UNSURE, BAD, BROKEN = "LOST = 0", "LOST = 6", "LOST = 40", "LOST = ("


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


@pytest.fixture
def history(tmp_path, monkeypatch):
    """history(suite, *robots): a commit for each robot, and their hashes."""
    (project := tmp_path / "a project").mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setenv("SIMGATE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("CI", raising=False)
    git("init", "-q")

    def write(suite, *robots):
        Path("test_it.py").write_text(suite)
        for number, robot in enumerate(robots):
            Path("robot.py").write_text(f"{robot}\n# {number}")
            git("add", "-A")
            git("commit", "-qm", f"Change {number}")
        return git("rev-list", "--reverse", "HEAD").split()

    return write


def bisect(good, bad, *options):
    return main(["bisect", "--good", good, "--bad", bad, "test_it.py", *options])


def test_it_names_the_commit_past_one_that_does_not_build(history, capsys):
    commits = history(COMPARING, GOOD, GOOD, GOOD, BROKEN, GOOD, BAD, BAD)
    Path("robot.py").write_text("unsaved work")
    assert bisect(commits[0], "HEAD", "-q") == 0
    said = capsys.readouterr().out
    commit, gate, report = said.splitlines()[-3:]
    assert (commit, gate) == (f"First bad commit: {commits[5]} Change 5", "Gate: test_no_worse")
    assert "Change 3: skipped, since it does not build" in said
    page = Path(report.removeprefix("Report: "))
    summary = json.loads(page.with_name("summary.json").read_text())
    assert [summary["provenance"][key] for key in ("baseline", "commit")] == commits[::5]
    assert "REUSED: 57 stored episodes" in page.read_text()
    assert (git("rev-parse", "HEAD"), Path("robot.py").read_text()) == (commits[6], "unsaved work")
    assert len(git("worktree", "list").splitlines()) == 1


def test_an_inconclusive_commit_leaves_a_range(history, capsys):
    commits = history(PLAIN, GOOD, UNSURE, BAD)
    Path("untracked.txt").write_text("1")
    assert bisect(commits[0], commits[2]) == 1
    ending = capsys.readouterr().out.partition("Cannot name one commit")[2]
    assert f"{commits[1]} Change 1 (skipped, since test_competent is inconclusive)" in ending
    assert f"{commits[2]} Change 2 (bad)" in ending


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["HEAD", "HEAD~1"], "does not come before"),
        (["nope", "HEAD"], "git fetch"),
        (["HEAD~1", "HEAD", "--simgate-dir=x"], "leave it out"),
        (["HEAD~1", "HEAD"], "no gate passes at the good commit"),
        (["HEAD~3", "HEAD~2"], "every gate passed"),
    ],
)
def test_it_refuses_what_it_cannot_search(history, capsys, arguments, said):
    history(PLAIN, GOOD, GOOD, BAD, BAD)
    Path("untracked.txt").write_text("1")
    assert bisect(*arguments) == 2
    assert said in capsys.readouterr().err
