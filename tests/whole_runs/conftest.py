"""Whole suites on real simulators, as a user runs them. They take minutes: `make whole-runs`."""

import json
import shutil

import pytest


@pytest.fixture
def example(pytester, pytestconfig):
    """The manual's first example, in a folder outside the checkout."""
    shutil.copytree(pytestconfig.rootpath / "examples/pick_cube", pytester.path, dirs_exist_ok=True)


@pytest.fixture
def run(pytester):
    """run(*arguments): the exit status and the summary."""

    def run(*arguments):
        result = pytester.runpytest_subprocess("-q", "-n2", "--simgate-dir=run", *arguments)
        return result.ret, json.loads((pytester.path / "run/summary.json").read_text())

    return run
