"""An environment to be probed: how to build it, and what can be switched."""

import importlib
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pytest_simgate.errors import SetupError
from pytest_simgate.sims.vulkan import preload_driver, select_driver

if TYPE_CHECKING:
    from pytest_simgate.rollout.episode import Policy
    from pytest_simgate.rollout.observation import Array

IMAGE_PX = 224
# Switches with a meaning of their own. "camera:NAME" shows that camera alone.
NO_CAMERAS, RANDOMISATION, CAMERA = "no_cameras", "randomisation", "camera"
Options = Mapping[str, Any]


@dataclass(frozen=True)
class Subject:
    make: Callable[..., Any]  # as it stands: every camera on, and randomisation off
    switches: Mapping[str, Options] = field(default_factory=dict)  # arguments for `make`
    expert: "Policy | None" = None
    rated_limits_rad: "Array | None" = None  # the real robot's joint limits
    predicates: tuple[str, ...] = ()  # that `info` must have besides success
    cameras: int = 0  # how many it must have
    every_check_applies: bool = False  # so that a check with nothing to measure fails


def named_subject(name: str, options: Options, switches: Mapping[str, Options]) -> Subject:
    """`[MODULE:]ID` in Gymnasium's registry, `MODULE:` a factory or Subject, `robosuite:TASK`."""
    with suppress(SetupError):
        select_driver()  # the module may import SAPIEN, after which it would be too late
    subject = _find(name)
    make = partial(subject.make, **options)
    return replace(subject, make=make, switches={**subject.switches, **switches})


def maniskill_subject(env_id: str) -> Subject:
    import gymnasium as gym

    select_driver()
    make = partial(
        gym.make,
        env_id,
        obs_mode="rgb",
        control_mode="pd_joint_pos",
        sensor_configs={"width": IMAGE_PX, "height": IMAGE_PX},
        sim_backend="physx_cpu",
        render_backend="cpu",
    )
    return Subject(make, {NO_CAMERAS: {"obs_mode": "none"}})


def _find(name: str) -> Subject:
    module_name, _, env_id = name.rpartition(":")
    try:
        import gymnasium as gym

        module = importlib.import_module(module_name) if module_name else None
    except ImportError as error:
        raise SetupError(
            f"cannot load {name}: {error}. Install it, or put its folder on PYTHONPATH."
        ) from error
    if module and module_name == "robosuite" and env_id in module.ALL_ENVIRONMENTS:
        return _robosuite_subject(env_id)
    maniskill = sys.modules.get("mani_skill.utils.registration")
    if maniskill and env_id in maniskill.REGISTERED_ENVS:
        return maniskill_subject(env_id)
    if isinstance(member := getattr(module, env_id, None), Subject):
        return member
    if callable(member):
        return Subject(member)
    try:
        gym.spec(env_id)
    except gym.error.Error as error:
        raise SetupError(
            f"cannot find {name}: {error} Write MODULE:ID, where importing MODULE registers ID."
        ) from None
    return Subject(partial(gym.make, env_id))


def _robosuite_subject(task: str) -> Subject:
    preload_driver()
    import robosuite
    from robosuite.wrappers import GymWrapper

    def make(**options: Any) -> Any:
        return GymWrapper(robosuite.make(task, **options), flatten_obs=False)

    cameras = ["agentview", "robot0_eye_in_hand"]
    size = {"camera_heights": IMAGE_PX, "camera_widths": IMAGE_PX}
    return Subject(
        partial(make, robots="Panda", camera_names=cameras, horizon=100, seed=0, **size),
        {
            NO_CAMERAS: {"use_camera_obs": False, "has_offscreen_renderer": False},
            **{f"{CAMERA}:{name}": {"camera_names": [name]} for name in cameras},
        },
    )
