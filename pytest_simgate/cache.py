"""The per-user cache of things that are slow to make: drivers, meshes, footage, features."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import filelock
import platformdirs


def cache_root() -> Path:
    return Path(os.environ.get("SIMGATE_CACHE") or platformdirs.user_cache_dir("pytest-simgate"))


def cached_folder(name: str, build: Callable[[Path], object]) -> Path:
    """Return the cache folder `name`, which `build` fills once however many processes ask.

    The name must cover everything that could change the content. The folder is built in place,
    since installed programs embed their path, and counts only once its marker exists.
    """
    folder = cache_root() / name
    marker = folder / ".complete"
    if not marker.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{folder}.lock"):
            if not marker.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                marker.touch()
    return folder
