"""Readies a process for whichever renderer a task turns out to use."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes.util import find_library
from functools import cache

from pytest_simgate.errors import SetupError
from pytest_simgate.sims.vulkan import preload_driver, select_driver


@contextmanager
def graphics_ready() -> Iterator[None]:
    """Build an environment inside. A missing driver is blamed only if SAPIEN then fails."""
    preload_driver()
    if _needs_egl():
        os.environ.setdefault("MUJOCO_GL", "egl")
    lacking = None
    try:
        select_driver()
    except SetupError as error:
        lacking = error
    try:
        yield
    except RuntimeError as error:
        if lacking and "sapien" in sys.modules:
            raise lacking from error
        if "ErrorIncompatibleDriver" in str(error):
            raise SetupError(
                "SAPIEN's driver cannot load once the system's OpenGL has. Build the first Task "
                "before importing ManiSkill or MuJoCo, or unset MUJOCO_GL."
            ) from error
        raise


@cache
def _needs_egl() -> bool:
    """MuJoCo's default backend opens a window."""
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return sys.platform == "linux" and not has_display and find_library("EGL") is not None
