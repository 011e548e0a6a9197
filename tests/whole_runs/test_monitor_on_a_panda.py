SUITE = """
import numpy as np

import pytest_simgate as simgate

joint_targets = {"control_mode": "pd_joint_pos", "render_backend": "none"}
GOAL_RAD = np.array([0.5, 0.2, 0.0, -1.6, 0.0, 1.9, 0.8])


def arrived(simulator):
    return abs(simulator.observe().joints_rad[:7] - GOAL_RAD).max() < 0.05


def reach(observation):
    now_rad = observation.joints_rad[:7]
    return [[*(now_rad + np.clip(GOAL_RAD - now_rad, -0.03 * k, 0.03 * k)), 1] for k in range(1, 6)]


task = simgate.Task("mani_skill.envs:PushCube-v1", env_kwargs=joint_targets, success=arrived)
monitor = simgate.command_monitor(task, policy=reach, seeds=range(6))
"""


def test_every_spike_is_caught_and_nominal_episodes_are_left_alone(pytester, run):
    pytester.makepyfile(test_monitor=SUITE)
    status, summary = run()
    assert (status, summary["verdicts"]["monitor_command_path"]) == (0, "mediated")
    assert "monitor_full_task" in summary["verdicts"]
