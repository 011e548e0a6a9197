import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_simgate.results.run_folder import RunFolder


@pytest.fixture(scope="session")
def run_pytest(tmp_path_factory):
    """run_pytest(project, *arguments), in a process of its own and without Allure's generator."""
    environment = {name: value for name, value in os.environ.items() if name != "CI"}
    environment["SIMGATE_CACHE"] = str(tmp_path_factory.mktemp("cache"))

    def go(project, *arguments):
        command = [sys.executable, "-m", "pytest", "-q", *arguments]
        return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)

    return go


@pytest.fixture(scope="session")
def toy(tmp_path_factory, run_pytest):
    """The project of toy_suite.py, run into runs/1 and then, with videos to make, into runs/2."""
    project = tmp_path_factory.mktemp("toy")
    source = Path(__file__).with_name("toy_suite.py").read_text()
    (project / "test_toy.py").write_text(source.replace('"test_toy:film"', "None"))
    run_pytest(project, "--simgate-dir=runs/1")
    (project / "test_toy.py").write_text(source)
    (project / "output.txt").write_text(run_pytest(project, "--simgate-dir=runs/2").stdout)
    return project


@pytest.fixture
def folder(toy, tmp_path, monkeypatch):
    """A copy of the toy's run to change at will, on a machine without the generator."""
    monkeypatch.setenv("SIMGATE_CACHE", str(tmp_path / "cache"))
    return RunFolder(Path(shutil.copytree(toy / "runs/2", tmp_path / "run")))
