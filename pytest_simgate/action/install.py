"""Installs the plugin, from the action's own checkout, and the user's project."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from pytest_simgate.action import caches
from pytest_simgate.action.job import Job, annotate
from pytest_simgate.errors import SimgateError

_CHECKOUT = Path(__file__).resolve().parents[2]
_WHERE_IT_IS = "import pytest_simgate; print(pytest_simgate.__file__)"


def install(job: Job) -> None:
    if job.inputs["python"]:
        _run_users_commands(job, os.environ | caches.folders())
        _install_plugin(job)
    else:
        # The plugin goes first, so that the project may depend on it and pin what both use.
        make = [sys.executable, "-I", "-m", "venv", "--clear", str(job.scratch / "venv")]
        if subprocess.run(make).returncode:
            raise SimgateError(
                "this Python cannot make a virtual environment: set `python-version`"
            )
        _install_plugin(job)
        _run_users_commands(job, environment(job) | {"VIRTUAL_ENV": str(job.scratch / "venv")})
    # A run lacks only Allure's pages without it, or stops by itself for want of a driver.
    if job.is_on("setup") and run_python(job, "-m", "pytest_simgate.cli", "setup"):
        annotate("warning", "`simgate setup` failed, as the log says: the suite runs without it")


def python(job: Job) -> str:
    """The one that runs the suite. Resolving its link would leave its virtual environment."""
    given = job.inputs["python"] or str(job.scratch / "venv/bin/python")
    if not (found := shutil.which(job.folder / given if os.sep in given else given)):
        raise SimgateError(
            f"there is no Python at {given}: have `install` make it, or leave `python` out"
        )
    return str(found)


def environment(job: Job) -> dict[str, str]:
    search = os.pathsep.join([str(Path(python(job)).parent), *os.get_exec_path()])
    return os.environ | caches.folders() | {"PATH": search}


def run_python(job: Job, *arguments: str) -> int:
    command = [python(job), *arguments]
    return subprocess.run(command, cwd=job.folder, env=environment(job)).returncode


def _run_users_commands(job: Job, variables: dict[str, str]) -> None:
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", job.inputs["install"]]
    if status := subprocess.run(command, cwd=job.folder, env=variables).returncode:
        raise SimgateError(f"the `install` commands failed with status {status}: see the job's log")


def _install_plugin(job: Job) -> None:
    found = subprocess.run([python(job), "-I", "-c", _WHERE_IT_IS], capture_output=True, text=True)
    if Path(found.stdout.strip() or os.devnull).resolve().parent == _CHECKOUT / "pytest_simgate":
        return  # as where the project is the plugin
    # With this Python's pip, since an environment that uv made has none.
    pip = [sys.executable, "-I", "-m", "pip", "--python", python(job), "install", "--quiet"]
    if subprocess.run([*pip, str(_CHECKOUT)], env=environment(job)).returncode:
        raise SimgateError(
            "pip could not install pytest-simgate, which needs Python 3.10 or later: "
            "see the job's log"
        )
