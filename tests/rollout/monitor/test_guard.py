import sys
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest

from pytest_simgate.rollout.monitor.guard import Guarded
from pytest_simgate.rollout.monitor.protocol import PERMIT
from pytest_simgate.rollout.monitor.run import run_monitored
from pytest_simgate.rollout.monitor.supervision import Supervision

HOME = np.zeros(2)


def foreign(check, reset=lambda target: None):
    return SimpleNamespace(check=check, reset=reset)


def first_actions(arm, monitor):
    supervision = Supervision(monitor, "enforced")
    _, trace = run_monitored(arm(), lambda _: np.full(2, 0.1), 0, supervision, max_ticks=3)
    return trace["actions"], trace["refusals"]


@pytest.mark.parametrize(
    "monitor",
    [
        foreign(lambda target: 1 / 0),
        foreign(lambda target: sys.exit()),
        foreign(lambda target: None),
        foreign(lambda target: True),
        foreign(lambda target: PERMIT, reset=lambda target: 1 / 0),
    ],
    ids=["raises", "exits", "returns nothing", "returns a bool", "cannot reset"],
)
def test_a_broken_monitor_refuses_without_being_wrapped_by_hand(arm, monitor):
    actions, (refusal,) = first_actions(arm, monitor)
    assert refusal.startswith("monitor_error")
    assert not actions.any()


def test_a_monitor_cannot_edit_the_command(arm):
    actions, _ = first_actions(arm, foreign(lambda target: target.fill(9) or PERMIT))
    assert (actions == 0.1).all()


def test_a_stalled_monitor_refuses_and_is_not_entered_twice():
    release, calls = Event(), []
    stalls = foreign(lambda target: calls.append(release.wait(10)) or PERMIT, reset=calls.append)
    guarded = Guarded(stalls, timeout_s=0.3)
    guarded.reset(HOME)
    assert guarded.check(HOME).rule == "monitor_timeout"
    guarded.reset(HOME)
    assert len(calls) == 1
    release.set()
    assert guarded.check(HOME).rule == "monitor_timeout"
