"""robosuite behind the Simulator protocol: seeded, stressable, and faster with the same bits."""

import os

from pytest_simgate.sims.vulkan import preload_driver

preload_driver()  # importing MuJoCo or robosuite may already open OpenGL

import mujoco  # noqa: E402, F401  (after robosuite, it would need EGL even for physics)

_CHOSEN_GL = os.environ.get("MUJOCO_GL")

from pytest_simgate.sims.robosuite.simulator import RobosuiteSimulator  # noqa: E402
from pytest_simgate.sims.robosuite.stress import Applied, Stress  # noqa: E402

# Importing robosuite overwrites MUJOCO_GL, and every child process would inherit that.
if _CHOSEN_GL is None:
    os.environ.pop("MUJOCO_GL", None)
else:
    os.environ["MUJOCO_GL"] = _CHOSEN_GL

__all__ = ["Applied", "RobosuiteSimulator", "Stress"]
