"""The README's first example, with the package installed as a user would: not from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def call(*command, cwd):
    environment = {name: v for name, v in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The tracked files as they now are, so that a change is tested before it is committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "--force", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        call(*git, *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the sdist, which must therefore hold all that the wheel does."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=repository)
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", *folder.glob("*.tar.gz"), cwd=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture
def git_url(repository):
    return f"git+{repository.as_uri()}"


def test_the_wheel_holds_every_file_of_the_package_and_of_the_shipped_project(repository, wheel):
    tracked = ["git", "ls-files"]
    expected = call(*tracked, "pytest_simgate", cwd=repository).splitlines()
    project = call(*tracked, "conftest.py", "fixtures", "suites", cwd=repository).splitlines()
    expected += [f"pytest_simgate/project/{name}" for name in project]
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == set(expected)


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_the_first_example_runs_to_its_verdict(source, request, tmp_path):
    call(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    programs, project = tmp_path / "env/bin", tmp_path / "project"
    # Compiling only what the run imports is quicker.
    install = [programs / "pip", "install", "--no-compile", request.getfixturevalue(source)]
    call(*install, "gymnasium[mujoco]", cwd=tmp_path)
    shutil.copytree(ROOT / "examples/first", project, ignore=shutil.ignore_patterns("reports"))

    call(programs / "pytest", "-n", "2", cwd=project)

    (summary,) = {path.resolve() for path in project.rglob("summary.json")}
    assert json.loads(summary.read_text())["verdicts"] == {"policy_gate": "no-worse"}
    assert summary.with_name("report.html").exists()
