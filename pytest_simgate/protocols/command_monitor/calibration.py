"""A monitor's limits from a policy's own normal episodes."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from typing import Any

import numpy as np

from pytest_simgate import Task
from pytest_simgate.design.levels import format_seeds
from pytest_simgate.errors import DesignError, SetupError
from pytest_simgate.rollout.drivers import action_limits, pose_as_setpoint, takes_joint_targets
from pytest_simgate.rollout.episode import Policy, run_episode
from pytest_simgate.rollout.monitor.kinematics import Arm, Kinematics
from pytest_simgate.rollout.monitor.limits import Limits, calibrate
from pytest_simgate.rollout.observation import Array, Observation

# A new episode exceeds the largest of n earlier ones about once in n, so the envelope alone would
# interrupt normal behaviour in most runs.
STEP_FACTOR = 1.5
WORKSPACE_MARGIN_M = 0.05


def calibrate_limits(
    tasks: Task | Sequence[Task], policy: Policy | str, seeds: Sequence[int]
) -> Limits:
    """Limits for a monitor, which `.save(path)` keeps. They belong to this policy.

    They are the action's own bounds, 1.5 × each joint's largest step, and the tool's envelope plus
    5 cm.

    Args:
        tasks, policy, seeds: The normal episodes. Several tasks take the seeds in turn.
    """
    tasks = [tasks] if isinstance(tasks, Task) else tasks
    bounds, episodes = joint_target_limits(tasks[0], seeds[0]), []
    first_poses: list[Array] = []

    def note_pose(observation: Observation) -> Observation:
        first_poses.append(pose_as_setpoint(observation))
        return observation

    for task, seed in zip(cycle(tasks), seeds):
        first_poses.clear()
        actions = run_episode(task, policy, seed, feeds=[note_pose]).actions
        episodes.append(np.vstack([first_poses[0], actions]))
    kinematics = None
    with suppress(DesignError):  # an action is not the angles of the joints that carry the tool
        kinematics = Kinematics(*arm) if (arm := arm_of(tasks[0].simulator)) else None
    return calibrate(
        kinematics,
        episodes,
        joint_limits_rad=bounds,
        step_factor=STEP_FACTOR,
        workspace_margin_m=WORKSPACE_MARGIN_M,
        note=f"seeds {format_seeds(seeds)}: largest steps times {STEP_FACTOR}, "
        f"tool envelope plus {WORKSPACE_MARGIN_M} m",
    )


def joint_target_limits(task: Task, seed: int) -> Array:
    task.reset(seed)
    seen = task.observe()
    limits = action_limits(seen)
    if limits is None or not takes_joint_targets(seen):
        raise SetupError(
            f"the monitor judges absolute joint targets, and the actions of {task.name} are not "
            "those, so nothing can be asked: build it with joint-position control (in ManiSkill, "
            "control_mode='pd_joint_pos')"
        )
    return limits


def arm_of(simulator: Any) -> Arm | None:
    return simulator.arm() if hasattr(simulator, "arm") else None
