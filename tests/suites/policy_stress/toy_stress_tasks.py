"""A plugin that replaces the tasks with formulas, whose true findings are known."""

from types import SimpleNamespace

import numpy as np
import pytest

from fixtures.robosuite_tasks.ladder import CONTROL_SCALES, scales
from fixtures.robosuite_tasks.tasks import TASKS, Outcome, task_name
from pytest_simgate.report import build


def fails_at(**counts):
    """Fails on the first so many seeds of each named tier."""
    return lambda seed, *asked: (
        asked != CONTROL_SCALES
        and not any(
            asked == scales(tier, seed) and seed - 50 < count for tier, count in counts.items()
        )
    )


SUCCEEDS = {
    "steady": fails_at(),
    "bumpy": fails_at(mild=2, moderate=30, severe=24),
    "vague": lambda seed, *asked: fails_at()(seed, *asked) and (seed + (asked == (1, 1))) % 2 == 0,
    "strong": lambda seed, mass, friction: mass < seed - 40,
    "weak": lambda seed, mass, friction: friction > 0.7,
}
TASKS.clear()
TASKS.update(dict.fromkeys(SUCCEEDS))
build.build_reports = lambda *_: ""


class ToyRig:
    @pytest.fixture
    def robosuite_rig(self, case):
        def run(seed, mass, friction):
            success = SUCCEEDS[task_name(case.experiment)](seed, mass, friction)
            metrics = {"success": success, "stress_applied": True, "touched": True}
            return Outcome(metrics, {"states": np.array([[seed]]), "actions": np.array([mass])})

        return SimpleNamespace(run=run)


def pytest_sessionstart(session):
    session.config.pluginmanager.register(ToyRig())  # later than the real fixture, so it wins
