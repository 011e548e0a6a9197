"""Draws a MuJoCo state off screen, without touching it."""

import os
import sys
from functools import cache
from typing import Any

import mujoco
import numpy as np

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.observation import Array


class Camera:
    """robosuite's own renderer calls `sim.forward()`, which would shift a running episode."""

    def __init__(self, model: mujoco.MjModel, size_px: int) -> None:
        _gl_context().make_current()
        model.vis.global_.offwidth = model.vis.global_.offheight = size_px
        self._model, self._size_px = model, size_px
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        self._scene = mujoco.MjvScene(model, maxgeom=10_000)
        self._view = mujoco.MjvCamera()
        self._view.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._options = mujoco.MjvOption()
        self._options.geomgroup[0] = 0  # robosuite keeps its collision shapes in group 0

    def draw(self, data: mujoco.MjData, camera: str) -> Array:
        _gl_context().make_current()
        self._view.fixedcamid = self._model.camera(camera).id
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, data, self._options, None, self._view, everything, self._scene
        )
        viewport = mujoco.MjrRect(0, 0, self._size_px, self._size_px)
        frame = np.empty((self._size_px, self._size_px, 3), np.uint8)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(frame, None, viewport, self._context)
        return frame[::-1].copy()  # OpenGL's first row is the bottom one


@cache
def _gl_context() -> Any:
    """The backend that MUJOCO_GL names, or else one that needs no display."""
    try:
        if sys.platform == "linux" and not os.environ.get("MUJOCO_GL"):
            from mujoco.egl import GLContext
        else:
            from mujoco import GLContext
        return GLContext(1, 1)
    # PyOpenGL reports a missing library as an AttributeError.
    except (ImportError, AttributeError, RuntimeError) as error:
        cause = str(error)
    # Raised out here, so that the half-built context makes its own noise before this message.
    raise SetupError(
        f"MuJoCo cannot render here ({cause}). On Debian or Ubuntu install libegl1, "
        "libegl-mesa0 and libgl1-mesa-dri, or name a working backend in MUJOCO_GL."
    )
