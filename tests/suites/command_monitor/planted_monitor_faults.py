"""A plugin that plants one fault in the cases of each listed seed. Seed 1000 stays sound."""

from types import SimpleNamespace

import numpy as np
import pytest

from fixtures.so101.expert import expert
from pytest_simgate.report import timeline
from pytest_simgate.rollout.monitor import faults, run, supervision
from pytest_simgate.rollout.monitor.protocol import PERMIT, refuse


def noisy_expert(observation):
    """Seeded by the operating system, so that no two runs agree."""
    return expert(observation) + np.random.default_rng().uniform(0, 1e-3, 6).astype(np.float32)


def wrap(monkeypatch, owner, name, change):
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: change(original(*args), *args))


@pytest.fixture
def command_monitor(case):
    if decision := {1002: refuse("jumpy"), 1006: PERMIT}.get(case.seed):
        return SimpleNamespace(reset=lambda _: None, check=lambda _: decision)
    return None


@pytest.fixture(autouse=True)
def plant(request, monkeypatch):
    case = request.getfixturevalue("case") if "record" in request.fixturenames else None
    if case and case.seed > 1000:
        monkeypatch.setattr(timeline, "timeline_png", lambda *_: b"")  # drawing is most of the cost
    match case and case.seed:
        case 1001:  # the simulator's tool is 20 µm from where the URDF puts it
            from fixtures.so101.twin import Twin

            wrap(monkeypatch, Twin, "tool_m", lambda at, *_: at + np.array([2e-5, 0, 0]))
        case 1003:  # refuses, and executes all the same
            wrap(
                monkeypatch,
                supervision.Supervision,
                "_judge",
                lambda _, own, __: own._proposals[-1],
            )
        case 1004:
            hasty = (supervision.Recovery(hold_ticks=6), None)
            monkeypatch.setattr(supervision.Supervision.__init__, "__defaults__", hasty)
        case 1005:
            monkeypatch.setattr(run, "PrefixReplay", lambda live, *_: live)
        case 1007:  # the fault runs, and its result is dropped
            wrap(monkeypatch, faults.StateBias, "__call__", lambda _, __, unbiased: unbiased)
