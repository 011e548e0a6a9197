import html
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pytest_simgate.cli import main
from tests.suites import renderer_changes

GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
STRIP_GATE = """
import pytest_simgate as simgate

task = simgate.Task("strip:Strip", max_ticks=20)
merge = simgate.renderer_gate(task, policy="strip:load", seeds=range(40), margins={"success": 0.3})
"""


@pytest.fixture
def gate_on(pytester, example, run):
    """gate_on(old, new): a team's repository, with this edit to its task on top of its base."""
    shutil.copytree(Path(__file__).parent / "own_task", pytester.path, dirs_exist_ok=True)
    pytester.makefile("", **{".gitignore": "__pycache__\nrun\nrunpytest*\nstdout\nstderr"})
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "base"]):
        subprocess.run([*GIT, *command], check=True)

    def gate_on(old, new):
        task = pytester.path / "my_task.py"
        assert old in task.read_text()
        task.write_text(task.read_text().replace(old, new))
        subprocess.run([*GIT, "commit", "-qam", "change"], check=True)
        status, summary = run("gate.py", "--simgate-baseline=HEAD~1")
        return status, summary["findings"]["renderer_gate"]

    return gate_on


def test_dim_lights_are_blocked(gate_on):
    status, finding = gate_on("BRIGHTNESS = 1.0", "BRIGHTNESS = 0.02")
    assert (status, finding["verdict"]) == (1, "blocked")
    assert "test_behaviour_is_no_worse" in finding["sentence"]


@pytest.mark.parametrize("change", ["a refactor", "a flipped wrist image"])
def test_the_shipped_gate_answers_as_it_should(change):
    assert renderer_changes.main([change]) == 0


def test_bisect_finds_the_commit_that_darkened_a_camera(pytester, pytestconfig, capsys):
    source = Path(shutil.copy(pytestconfig.rootpath / "tests/protocols/strip.py", pytester.path))
    pytester.makepyfile(test_gate=STRIP_GATE)
    subprocess.run(["git", "init", "-q"], check=True)
    for subject, old, new in [
        ("Base", "", ""),
        ("Dim", "255, 200", "255, 190"),
        ("Darken", "255, 190", "255, 0"),
        ("Reword", "A slider", "One slider"),
    ]:
        source.write_text(source.read_text().replace(old, new))
        subprocess.run(["git", "add", "."], check=True)
        subprocess.run([*GIT, "commit", "-qm", subject], check=True)
    assert main(["bisect", "--good", "HEAD~3", "--bad", "HEAD", "test_gate.py"]) == 0
    commit, gate, report = capsys.readouterr().out.splitlines()[-3:]
    assert commit.endswith(" Darken") and gate.endswith("test_behaviour_is_no_worse[success]")
    page = Path(report.removeprefix("Report: "))
    assert "NOT REUSED" not in page.read_text() and "REUSED" in page.read_text()

    replay = re.search(r"<pre>(\S*simgate replay .*?)</pre>", page.read_text())[1]
    subprocess.run(html.unescape(replay), shell=True, check=True)
    assert list(pytester.path.glob("*.mp4"))
