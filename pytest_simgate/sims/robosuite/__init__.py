"""robosuite behind the Simulator protocol: seeded, stressable, and faster with the same bits."""

import os

import mujoco  # noqa: F401  (first: loaded after robosuite, it would need EGL even for physics)

_CHOSEN_GL = os.environ.get("MUJOCO_GL")

from pytest_simgate.sims.robosuite.simulator import RobosuiteSimulator  # noqa: E402
from pytest_simgate.sims.robosuite.stress import Applied, Stress  # noqa: E402

# Importing robosuite overwrites MUJOCO_GL, and every child process would inherit that.
if _CHOSEN_GL is None:
    os.environ.pop("MUJOCO_GL", None)
else:
    os.environ["MUJOCO_GL"] = _CHOSEN_GL

__all__ = ["Applied", "RobosuiteSimulator", "Stress"]
