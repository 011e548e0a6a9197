"""Draws a MuJoCo state off screen, without touching it or the environment's own renderer.

robosuite's renderer calls `sim.forward()`, which would shift a running episode. And an environment
expects its OpenGL context to stay current, so ours lives on a thread of its own.
"""

import atexit
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeAlias

import mujoco
import numpy as np

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.observation import Array

View: TypeAlias = mujoco.MjvCamera

_THREAD = ThreadPoolExecutor(1, "simgate-mujoco-camera")


def view_from(model: mujoco.MjModel, camera_id: int | None = None) -> View:
    """One of the model's cameras, or else the view that MuJoCo's viewer opens with."""
    view = View()
    mujoco.mjv_defaultFreeCamera(model, view)
    if camera_id is not None:
        view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera_id
    return view


class Camera:
    def __init__(self, model: mujoco.MjModel, hidden_group: int | None = None) -> None:
        self.model = model
        self._context: mujoco.MjrContext | None = None
        self._scene = mujoco.MjvScene(model, maxgeom=10_000)
        self._options = mujoco.MjvOption()
        if hidden_group is not None:
            self._options.geomgroup[hidden_group] = 0

    def colours(self, data: mujoco.MjData, view: View, size_px: tuple[int, int]) -> Array:
        """`size_px` is height and width."""
        return _THREAD.submit(self._draw, data, view, size_px, False).result()

    def geoms(self, data: mujoco.MjData, view: View, size_px: tuple[int, int]) -> Array:
        """The id of the geom at each pixel, or -1."""
        coded = _THREAD.submit(self._draw, data, view, size_px, True).result()
        ids = np.full(self._scene.ngeom + 1, -1)
        for shown in self._scene.geoms[: self._scene.ngeom]:
            if shown.objtype == mujoco.mjtObj.mjOBJ_GEOM and shown.segid >= 0:
                ids[shown.segid + 1] = shown.objid
        segments = coded.astype(int) @ [1, 2**8, 2**16]
        return ids[np.where(segments < len(ids), segments, 0)]

    def close(self) -> None:
        """Freed on any other thread, it would delete the objects of that thread's context."""
        if self._context:
            _THREAD.submit(self._context.free).result()
            _OPEN.remove(self._context)
            self._context = None

    def _draw(
        self, data: mujoco.MjData, view: View, size_px: tuple[int, int], segmented: bool
    ) -> Array:
        _gl_context()
        height, width = size_px
        if not self._context:
            self._context = mujoco.MjrContext(self.model, mujoco.mjtFontScale.mjFONTSCALE_100)
            _OPEN.append(self._context)
        if (self._context.offHeight, self._context.offWidth) != size_px:
            mujoco.mjr_resizeOffscreen(width, height, self._context)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self.model, data, self._options, None, view, everything, self._scene)
        for flag in (mujoco.mjtRndFlag.mjRND_SEGMENT, mujoco.mjtRndFlag.mjRND_IDCOLOR):
            self._scene.flags[flag] = segmented
        viewport, frame = mujoco.MjrRect(0, 0, width, height), np.empty((*size_px, 3), np.uint8)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(frame, None, viewport, self._context)
        return frame[::-1].copy()  # OpenGL's first row is the bottom one


_OPEN: list[mujoco.MjrContext] = []  # out of the collector's reach, for the reason in `close`


@cache
def _gl_context() -> Any:
    """The backend that MUJOCO_GL names, or else one that needs no display."""
    try:
        if sys.platform == "linux" and os.environ.get("MUJOCO_GL", "egl") == "egl":
            from mujoco.egl import GLContext
        else:
            from mujoco import GLContext
        context = GLContext(1, 1)
        context.make_current()
        atexit.register(context.free)  # later, EGL itself has been shut down
        return context
    # PyOpenGL reports a missing library as an AttributeError.
    except (ImportError, AttributeError, RuntimeError) as error:
        cause = str(error)
    # Raised out here, so that the half-built context makes its own noise before this message.
    raise SetupError(
        f"MuJoCo cannot render here ({cause}). On Debian or Ubuntu install libegl1, "
        "libegl-mesa0 and libgl1-mesa-dri, or name a working backend in MUJOCO_GL."
    )
