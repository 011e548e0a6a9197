"""An environment to be probed: how to build it, what can be switched, and what it promises."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pytest_simgate.rollout.episode import Policy
from pytest_simgate.rollout.observation import Array
from pytest_simgate.sims import environments
from pytest_simgate.sims.graphics import graphics_ready
from pytest_simgate.sims.task import Task

IMAGE_PX = 224
# Switches with a meaning of their own. "camera:NAME" shows that camera alone.
NO_CAMERAS, RANDOMISATION, CAMERA = "no_cameras", "randomisation", "camera"

Options = Mapping[str, Any]


@dataclass(frozen=True)
class Subject:
    """A task and what it promises the preflight. A promise that is left out is not checked.

    Args:
        make: The task or what builds it, with every camera on and randomisation off.
        switches: By name, further keywords that must change its frames or states within three
            steps. `no_cameras` speeds up the probes that need no frames, and is timed.
            `randomisation` turns domain randomisation on. `GROUP:CHOICE` is compared with the other
            choices of its group, and each `camera:NAME` is also timed.
        expert: A policy that solves it.
        rated_limits_rad: The makers' joint limits, to within 0.001 rad.
        predicates: What `info` has besides success.
        cameras, image_px: How many cameras it has, and the side of their square uint8 frames.
        every_check_applies: A check with nothing to measure fails.
        joint_targets: Every action is a joint target, in radians.
        tracking_rad: The most that the median and the worst tracking error may be. Without it the
            worst may be three steps of the walk.
    """

    make: Callable[..., Any] | Task
    switches: Mapping[str, Options] = field(default_factory=dict)
    expert: Policy | None = None
    rated_limits_rad: Array | None = None
    predicates: tuple[str, ...] = ()
    cameras: int = 0
    every_check_applies: bool = False
    image_px: int | None = None
    joint_targets: bool = False
    tracking_rad: tuple[float, float] | None = None

    @property
    def task(self) -> Task:
        return self.make if isinstance(self.make, Task) else Task(self.make)


def named_subject(name: str, options: Options, switches: Mapping[str, Options]) -> Subject:
    """`name` is anything that a Task takes, or `module:member` of a Task or a Subject."""
    with graphics_ready():
        subject = _find(name)
    task = subject.task.apart(**options)
    return replace(subject, make=task, switches={**subject.switches, **switches})


def maniskill_subject(env_id: str) -> Subject:
    options = {
        "obs_mode": "rgb",
        "control_mode": "pd_joint_pos",
        "sensor_configs": {"width": IMAGE_PX, "height": IMAGE_PX},
        "sim_backend": "physx_cpu",
        "render_backend": "cpu",
    }
    return Subject(Task(env_id, env_kwargs=options), {NO_CAMERAS: {"obs_mode": "none"}})


def _find(name: str) -> Subject:
    found, (module, _, env_id) = environments.find(name), name.rpartition(":")
    maniskill = sys.modules.get("mani_skill.utils.registration")
    if maniskill and env_id in maniskill.REGISTERED_ENVS:
        return maniskill_subject(env_id)
    if module == "robosuite":
        return _robosuite_subject(found)
    return found if isinstance(found, Subject) else Subject(found)


def _robosuite_subject(make: Callable[..., Any]) -> Subject:
    cameras = ["agentview", "robot0_eye_in_hand"]
    size = {"camera_heights": IMAGE_PX, "camera_widths": IMAGE_PX}
    return Subject(
        partial(make, camera_names=cameras, horizon=100, seed=0, **size),
        {
            NO_CAMERAS: {"use_camera_obs": False, "has_offscreen_renderer": False},
            **{f"{CAMERA}:{name}": {"camera_names": [name]} for name in cameras},
        },
    )
