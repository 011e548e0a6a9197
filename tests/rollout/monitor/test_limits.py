from dataclasses import replace

import numpy as np
import pytest

from pytest_simgate.errors import DesignError
from pytest_simgate.rollout.monitor.limit_monitor import LimitMonitor
from pytest_simgate.rollout.monitor.limits import Limits, calibrate


@pytest.mark.parametrize(
    ("start", "target", "rule"),
    [
        ([0, 0], [np.nan, 0], "finite"),
        ([0, 0], [0, np.inf], "finite"),
        ([0, 0], [0, 0, 0], "shape"),
        ([0, -0.4], [0, -0.51], "joint_limit"),
        ([0, 0], [0, -0.31], "joint_rate"),
        ([np.nan, 0], [0, 0], "joint_rate"),
        ([0.4, 0], [0.5, 0], "workspace"),
    ],
)
def test_a_refusal_names_its_rule_and_latches_until_reset(monitor, start, target, rule):
    monitor.reset(np.array(start))
    refusal = monitor.check(np.array(target))
    assert (refusal.permitted, refusal.rule) == (False, rule)
    assert monitor.check(np.zeros(2)) == refusal
    monitor.reset(np.zeros(2))
    assert monitor.check(np.array([0.0, 0.3])).permitted


def test_an_unprimed_monitor_permits_nothing(limits, urdf):
    assert LimitMonitor(limits, urdf).check(np.zeros(2)).rule == "unprimed"


@pytest.mark.parametrize(
    "change",
    [
        {"max_step_rad": [0.1]},
        {"max_step_rad": [0.1, 0]},
        {"max_step_rad": ["0.1", "0.1"]},
        {"upper_rad": [np.nan, 1]},
        {"upper_rad": [-2, 1]},
        {"workspace_upper_m": [3, -3, 1]},
    ],
)
def test_impossible_limits_are_refused_by_name(limits, change):
    with pytest.raises(DesignError, match=next(iter(change))):
        replace(limits, **change)


def test_limits_survive_their_file_and_a_misspelt_key_is_named(limits, tmp_path):
    path = tmp_path / "limits.json"
    limits.save(path)
    assert Limits.load(path) == limits
    path.write_text(path.read_text().replace("max_step_rad", "max_step"))
    with pytest.raises(DesignError, match=r"limits\.json.*'max_step'"):
        Limits.load(path)


def test_calibration_measures_steps_within_episodes_only(monitor):
    episodes = [np.array([[0, 0], [0.1, 0.0]]), np.array([[0, 1], [0, 0.8]])]
    limits = calibrate(
        monitor.kinematics,
        episodes,
        joint_limits_rad=np.array([[-1, 1], [-2, 2]]),
        step_factor=1.5,
        workspace_margin_m=0.02,
    )
    assert limits.max_step_rad == pytest.approx([0.15, 0.3], abs=2e-4)
    assert limits.workspace_upper_m == pytest.approx([2.02, np.sin(1) + 0.02, 0.02], abs=2e-4)
    assert limits.workspace_lower_m == pytest.approx([np.cos(1) + 0.98, -0.02, -0.02], abs=2e-4)
