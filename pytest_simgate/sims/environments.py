"""Turns the name of an environment into something that builds it."""

import importlib
import os
from collections.abc import Callable
from functools import partial
from typing import Any

from pytest_simgate.errors import SetupError, unknown
from pytest_simgate.importing import import_named
from pytest_simgate.sims.vulkan import preload_driver


def find(name: str) -> Any:
    """What `[MODULE:]ID` in Gymnasium's registry, `module:member` or `robosuite:TASK` names."""
    module_name, _, member = name.rpartition(":")
    if module_name == "robosuite":
        return partial(make_robosuite, member)
    module = import_named(f"{module_name}:", "environment's module") if module_name else None
    if found := getattr(module, member, None):
        return found
    return _registered(name, member)


def _registered(name: str, env_id: str) -> Callable[..., Any]:
    import gymnasium as gym

    try:
        gym.spec(env_id)
    except gym.error.Error as error:
        raise SetupError(
            f"cannot find {name}: {error} Write MODULE:ID, where importing MODULE registers ID."
        ) from None
    return partial(gym.make, env_id)


def make_robosuite(task: str, robots: Any = "Panda", **options: Any) -> Any:
    preload_driver()  # importing MuJoCo or robosuite may already open OpenGL
    chosen = os.environ.get("MUJOCO_GL")
    importlib.import_module("mujoco")  # after robosuite, it would need EGL even for physics
    robosuite = importlib.import_module("robosuite")
    # Importing robosuite overwrites MUJOCO_GL, and every child process would inherit that.
    os.environ.pop("MUJOCO_GL", None)
    os.environ.update({} if chosen is None else {"MUJOCO_GL": chosen})

    if task not in robosuite.ALL_ENVIRONMENTS:
        raise unknown("robosuite task", task, robosuite.ALL_ENVIRONMENTS)
    for robot in [robots] if isinstance(robots, str) else robots:
        if robot not in robosuite.ALL_ROBOTS:
            raise unknown("robot", robot, robosuite.ALL_ROBOTS)
    return robosuite.make(task, robots=robots, **options)
