"""Finds a suite's experiments the way a run does, for commands that run none."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import pytest

from pytest_simgate.design.experiment import ROLES_ATTRIBUTE, Experiment
from pytest_simgate.errors import DesignError
from pytest_simgate.plugin import COLLECTOR


class _Finder:
    def __init__(self) -> None:
        self.experiments: dict[str, Experiment] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[Any]) -> None:
        for item in items:
            for role in getattr(getattr(item, "obj", None), ROLES_ATTRIBUTE, []):
                self.experiments[role.stage.experiment.name] = role.stage.experiment
        # No plan is wanted, and planning would refuse the drifted suite that is being amended.
        config.pluginmanager.set_blocked(COLLECTOR)


def declared_experiments(suite: Path) -> list[Experiment]:
    finder, output = _Finder(), io.StringIO()
    with redirect_stdout(output):
        status = pytest.main([str(suite), "--collect-only", "-q", "-pno:cacheprovider"], [finder])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        raise DesignError(f"pytest cannot collect {suite}:\n{output.getvalue()[-4000:]}")
    if not finder.experiments:
        raise DesignError(f"{suite} has no experiment: give the folder that holds its test files")
    return list(finder.experiments.values())
