import shutil
import subprocess
from pathlib import Path

import pytest

from tests.suites import renderer_changes


@pytest.fixture
def gate_on(pytester, example, run):
    """gate_on(old, new): a team's repository, with this edit to its task on top of its base."""
    shutil.copytree(Path(__file__).parent / "own_task", pytester.path, dirs_exist_ok=True)
    pytester.makefile("", **{".gitignore": "__pycache__\nrun\nrunpytest*\nstdout\nstderr"})
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "base"]):
        subprocess.run([*git, *command], check=True)

    def gate_on(old, new):
        task = pytester.path / "my_task.py"
        assert old in task.read_text()
        task.write_text(task.read_text().replace(old, new))
        subprocess.run([*git, "commit", "-qam", "change"], check=True)
        status, summary = run("gate.py", "--simgate-baseline=HEAD~1")
        return status, summary["findings"]["renderer_gate"]

    return gate_on


def test_dim_lights_are_blocked(gate_on):
    status, finding = gate_on("BRIGHTNESS = 1.0", "BRIGHTNESS = 0.02")
    assert (status, finding["verdict"]) == (1, "blocked")
    assert "test_behaviour_is_no_worse" in finding["sentence"]


def test_shadows_are_seen(gate_on):
    _, finding = gate_on("SHADOWS = False", "SHADOWS = True")
    assert "It changes the frames" in finding["sentence"]


def test_a_refactor_merges(gate_on):
    status, finding = gate_on("[0.3 * BRIGHTNESS] * 3", "[BRIGHTNESS * 0.3 for _ in 'rgb']")
    assert (status, finding["verdict"]) == (0, "merge")
    assert "It changes no pixel" in finding["sentence"]


@pytest.mark.parametrize("change", ["a refactor", "a flipped wrist image"])
def test_the_shipped_gate_answers_as_it_should(change):
    assert renderer_changes.main([change]) == 0
