"""What a release showed or wrote must keep working: its import paths, runs and registrations.

released/0.1.0 holds a toy suite as that release registered it, and that release's run of it.
"""

import json
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_simgate.cli import main
from pytest_simgate.errors import missing_extra
from pytest_simgate.results import archive, seal

RELEASED = Path(__file__).with_name("released") / "0.1.0"
SEAL = "7b309dc12963d1e0ff6a7f6b6939de3df8dc40fb94544c1aba03bfa370967cef"
DOCUMENTED = [
    "pytest_simgate:Experiment",
    "pytest_simgate:Sequential",
    "pytest_simgate:Verdict",
    "pytest_simgate.honesty.readers.open:open_footage",
    "pytest_simgate.honesty.readers.replays:write_replays",
    "pytest_simgate.report.style:chart",
    "pytest_simgate.rollout.episode:run_episode",
    "pytest_simgate.rollout.monitor.guard:Guarded",
    "pytest_simgate.rollout.monitor.limit_monitor:LimitMonitor",
    "pytest_simgate.rollout.monitor.limits:Limits.load",
    "pytest_simgate.rollout.monitor.protocol:PERMIT",
    "pytest_simgate.rollout.monitor.protocol:refuse",
    "pytest_simgate.rollout.monitor.supervision:Supervision",
    "pytest_simgate.rollout.observation:Observation",
    "pytest_simgate.rollout.replay:PrefixReplay",
    "pytest_simgate.rollout.replay:prefix_faults",
    "pytest_simgate.rollout.replay:replayable",
    "pytest_simgate.sims.gymnasium.simulator:GymSimulator",
    "pytest_simgate.sims.other_tree:TreeSimulator",
    "pytest_simgate.sims.robosuite:RobosuiteSimulator",
    "pytest_simgate.sims.robosuite:Stress",
    "fixtures.so101.footage:Footage",
    "fixtures.so101.policy:trained_policy",
    "fixtures.so101.task:JOINTS_RAD",
    "fixtures.so101.task:MAX_TICKS",
    "fixtures.so101.task:metrics",
    "fixtures.so101.twin:Twin.image",
    "fixtures.so101.twin:Twin.observe_at",
    "fixtures.so101.twin:Twin.use_arm_finish",
    "fixtures.so101_tasks.envs:",
    "fixtures.so101_tasks.expert:Expert",
    "fixtures.wrist.arms:handed",
]
RUN_WITH_PYTHON_M = ["fixtures.monitor.calibrate", "fixtures.so101.train"]


def imported(name):
    try:
        return pkgutil.resolve_name(name)
    except ModuleNotFoundError as error:
        if remedy := missing_extra(error):
            pytest.skip(str(remedy))
        raise


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_documented_name_imports(name):
    imported(name)


@pytest.mark.parametrize("name", RUN_WITH_PYTHON_M)
def test_a_documented_module_can_be_run(name):
    assert 'if __name__ == "__main__":' in Path(imported(f"{name}:").__file__).read_text()


@pytest.fixture
def no_generator(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGATE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def folder(tmp_path, no_generator):
    return archive.unpack(RELEASED / "run.zip", tmp_path / "run")


def test_a_released_run_opens(folder):
    summary = folder.summary()
    assert summary.verdicts == {"grip": "no-worse"}
    assert [gate.status for gate in summary.gates] == ["passed", "passed", "failed"]
    assert [len(stage.looks) for stage in summary.stages if stage.experiment == "quick"] == [2]
    assert len(list(folder.records())) == 86


def test_a_released_run_verifies_under_its_seal(capsys):
    assert main(["verify", str(RELEASED / "run.zip"), "--seal", SEAL]) == 0
    said = capsys.readouterr().out
    assert "VERIFIED: records 86, traces 46, estimates 5, exact checks 1" in said
    assert "the margin was too wide" in said


def test_a_released_run_gets_its_reports_again(folder):
    for name in ("report.html", "summary.md", "junit.xml"):
        (folder.path / name).unlink()
    assert main(["report", str(folder.path)]) == 0
    assert "The candidate reaches 6.7 cm." in (folder.path / "report.html").read_text()
    assert "0.3 [0.0905, 0.519]" in (folder.path / "summary.md").read_text()
    assert seal.changes(folder) == []


def test_a_released_run_can_be_compared(folder, capsys):
    cell = ["--where", "experiment=grip", "--where", "tier=dry"]
    assert main(["compare", str(folder.path), *cell, "--margin", "0.3", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [found[key] for key in ("n", "point", "low")] == pytest.approx([20, 0.3, 0.0905373])


def test_a_released_registration_is_accepted_until_its_suite_drifts(tmp_path, no_generator):
    suite = shutil.copytree(RELEASED / "suite", tmp_path / "suite")

    def run_suite():
        command = [sys.executable, "-m", "pytest", "-q"]
        return subprocess.run(command, cwd=suite, capture_output=True, text=True)

    said = run_suite().stdout
    assert "Verdict of grip: no-worse" in said and "the margin was too wide" in said
    source = suite / "toy_grip.py"
    source.write_text(source.read_text().replace("MARGIN = 0.3", "MARGIN = 0.5"))
    drifted = run_suite()
    assert (drifted.returncode, "+ MARGIN = 0.5" in drifted.stderr) == (4, True)


def test_its_tutorial_reaches_a_verdict(pytestconfig, tmp_path):
    pytest.importorskip("mani_skill")
    shutil.copytree(RELEASED / "tutorial", tmp_path, dirs_exist_ok=True)
    (tmp_path / "fixtures").symlink_to(pytestconfig.rootpath / "fixtures")
    shutil.copy(pytestconfig.rootpath / "conftest.py", tmp_path)
    policy = "--simgate-policy=mine=my_policy:load?units=degrees&image_size=112x112"
    command = [sys.executable, "-m", "pytest", "top_camera.py", policy, "--simgate-dir=run"]
    subprocess.run(command, cwd=tmp_path, check=True)
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert summary["verdicts"] == {"top_camera": "needs-top"}
