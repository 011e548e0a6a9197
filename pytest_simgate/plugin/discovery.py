"""Finds a suite's experiments the way a run does, for commands and processes that run none."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import pytest

from pytest_simgate.design.experiment import ROLES_ATTRIBUTE, Experiment
from pytest_simgate.errors import DesignError, unknown
from pytest_simgate.plugin import COLLECTOR, FINDER


class _Finder:
    def __init__(self) -> None:
        self.__name__ = FINDER
        self.experiments: dict[str, Experiment] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[Any]) -> None:
        for item in items:
            for role in getattr(getattr(item, "obj", None), ROLES_ATTRIBUTE, []):
                self.experiments[role.stage.experiment.name] = role.stage.experiment
        # No plan is wanted, and planning would refuse the drifted suite that is being amended.
        config.pluginmanager.set_blocked(COLLECTOR)


def declared_experiments(suite: Path, options: Sequence[str] = ()) -> list[Experiment]:
    finder, output = _Finder(), io.StringIO()
    with redirect_stdout(output):
        arguments = [str(suite), "--collect-only", "-qq", "-pno:cacheprovider", *options]
        status = pytest.main(arguments, [finder])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        raise DesignError(f"pytest cannot collect {suite}:\n{output.getvalue()[-4000:]}")
    if not finder.experiments:
        raise DesignError(f"{suite} has no experiment: give the folder that holds its test files")
    return list(finder.experiments.values())


def declared_experiment(suite: str, name: str, options: Sequence[str]) -> Experiment:
    found = {each.name: each for each in declared_experiments(Path(suite), options)}
    if name not in found:
        raise unknown("experiment", name, found)
    return found[name]


def declared_task(suite: str, name: str, options: Sequence[str]) -> Any:
    """The task of that protocol. A base commit's renderer gate calls this in later commits."""
    return vars(declared_experiment(suite, name, options))["task"]
