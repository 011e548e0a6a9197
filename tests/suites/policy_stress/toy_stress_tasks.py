"""A plugin that replaces the tasks with Simulators of formulas, whose true findings are known."""

from functools import partial

import numpy as np

import pytest_simgate as simgate
from fixtures.robosuite_tasks.tasks import TASKS
from pytest_simgate.protocols.stress_ladder.ladder import Ladder
from pytest_simgate.report import build
from pytest_simgate.sims.stress import Applied, Stress

LADDER = Ladder()


def fails_at(**counts):
    """Fails on the first so many seeds of each named tier."""
    return lambda seed, asked: (
        asked != LADDER.control
        and not any(
            asked == LADDER.stress(tier, seed) and seed - 50 < count
            for tier, count in counts.items()
        )
    )


SUCCEEDS = {
    "steady": fails_at(),
    "bumpy": fails_at(mild=2, moderate=30, severe=24),
    "vague": lambda seed, asked: fails_at()(seed, asked) and (seed + (asked == Stress())) % 2 == 0,
    "strong": lambda seed, asked: asked.mass < seed - 40,
    "weak": lambda seed, asked: asked.friction > 0.7,
}


class Formula:
    stress = Stress()

    def __init__(self, succeeds):
        self._succeeds = succeeds

    def reset(self, seed):
        self._seed, self.success = seed, self._succeeds(seed, self.stress)

    def observe(self):
        return simgate.Observation(self.state())

    def state(self):
        return np.array([self._seed])

    def step(self, action):
        return True

    def applied(self):
        return Applied(self.stress.mass, self.stress.friction, 1.0, 1.0, touched=True)


TASKS[:] = [
    {
        "task": simgate.Task(partial(Formula, rule), name=name, max_ticks=1),
        "policy": lambda _: [0.0],
    }
    for name, rule in SUCCEEDS.items()
]
build.build_reports = lambda *_: ""
