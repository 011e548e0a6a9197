import subprocess
import sys
import zipfile

from pytest_simgate.cli import main

HIDE_THE_EXTRAS = """
import sys
from importlib.machinery import PathFinder
absent = ("torch", "sapien", "mani_skill", "robosuite", "mujoco", "numba", "gymnasium")
find = PathFinder.find_spec
PathFinder.find_spec = classmethod(lambda _, name, *at: None if name in absent else find(name, *at))
import pytest
sys.exit(pytest.main())
"""


def test_a_wheel_writes_a_project_that_names_the_extra_it_lacks(pytestconfig, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=pytestconfig.rootpath, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert (tmp_path / "site/pytest_simgate/py.typed").exists()
    project = tmp_path / "project"
    init = [sys.executable, "-m", "pytest_simgate.cli", "init", project]
    subprocess.run(init, cwd=tmp_path / "site", check=True)
    assert len(list(project.glob("fixtures/so101/weights/*.safetensors"))) == 2

    def pytest_without_extras(*arguments):
        command = [sys.executable, "-c", HIDE_THE_EXTRAS, "-q", *arguments]
        return subprocess.run(command, cwd=project, capture_output=True, text=True)

    assert pytest_without_extras("suites", "--collect-only").returncode == 0
    for suite, extra in (("wrist_screen", "maniskill"), ("policy_stress", "robosuite")):
        done = pytest_without_extras(f"suites/{suite}")
        assert (done.returncode, done.stdout.count(f"pytest-simgate[{extra}]")) == (1, 1)


def test_init_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "conftest.py").write_text("mine")
    assert main(["init", str(tmp_path)]) == 2
    assert "already has conftest.py" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_init_writes_a_suite_that_passes_on_the_named_task(pytester, capsys):
    assert main(["init", "--env", "gymnasium:InvertedPendulum-v5"]) == 0
    assert "wrist_screen" not in capsys.readouterr().out  # it has no camera
    pytester.runpytest_subprocess("--simgate-dir=run").assert_outcomes(passed=11)
    assert len(list(pytester.path.glob("run/videos/*.mp4"))) == 1


def test_init_writes_nothing_for_a_task_that_it_cannot_build(tmp_path, capsys):
    assert main(["init", str(tmp_path), "--env", "gymnasium:Nowhere-v0"]) == 2
    assert "cannot find gymnasium:Nowhere-v0" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
