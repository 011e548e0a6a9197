"""What episodes rest on beyond the provenance: files they opened, own options and packages.

Each input has a name and a fingerprint. An option's value may be a secret, so it is hashed too.
"""

import ctypes
import os
import re
import site
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_simgate.cache import cache_root
from pytest_simgate.digests import short_sha256
from pytest_simgate.file_walk import is_installed, shaping_files
from pytest_simgate.plugin import STOCK_OPTIONS
from pytest_simgate.plugin.listening import listener_of
from pytest_simgate.results.provenance import fingerprint

_FILE = "file "
MODELS = "a model file in "
_NATIVE_SUFFIXES = (".safetensors", ".onnx", ".engine", ".h5", ".hdf5", ".sqlite", ".db")
_SCENE = re.compile(rb"<(mujoco|robot)")
_HASHED_BYTES = 2**21
_NOT_FILES = ("/proc/", "/sys/", "/dev/")
_OPENGL_LIBRARIES = ("libOSMesa.so.8", "libOpenGL.so.0", "libGL.so.1")
_GL_RENDERER, _GL_VERSION = 0x1F01, 0x1F02


def known_inputs(config: pytest.Config) -> dict[str, str]:
    """Those that are known before the first episode."""
    stock = config.stash.get(STOCK_OPTIONS, vars(config.option))
    options = {name: value for name, value in vars(config.option).items() if name not in stock}
    options["override_ini"] = config.option.override_ini
    found = {
        f"option --{name.replace('_', '-')}": short_sha256(value)
        for name, value in options.items()
        if name != "loadgroup"  # which xdist adds, in a worker alone
    }
    for folder in (*site.getsitepackages(), site.getusersitepackages()):
        for metadata in Path(folder).glob("*.dist-info"):
            package, _, version = metadata.stem.partition("-")
            found.setdefault(f"package {package}", version)
    return found


def model_files(root: Path) -> dict[str, str]:
    """The project's weights and scenes of the kinds that native code opens, unheard."""

    def is_no_model(path: Path) -> bool:
        if path.suffix in (".xml", ".urdf") and path.is_file():
            with path.open("rb") as file:
                return not _SCENE.search(file.read(4096))
        is_folder = path.is_dir() and not path.is_symlink()
        return not (is_folder or path.suffix in _NATIVE_SUFFIXES)

    by_top: dict[str, list[object]] = {}
    with suppress(OSError):
        for path in shaping_files(root.iterdir(), skip=is_no_model):
            name = path.relative_to(root)
            by_top.setdefault(name.parts[0], []).append((name, fingerprint(path, _HASHED_BYTES)))
    return {f"{MODELS}{top}": short_sha256(files) for top, files in by_top.items()}


class FilesRead:
    """One process's files. Each is reported once, since all its later episodes may rest on it."""

    def __init__(self, config: pytest.Config) -> None:
        self._root, self._listener = config.rootpath, listener_of(config)
        self._reported: set[str] = set()
        # Our cache names each entry by all that shapes it.
        self._ignored = (*_NOT_FILES, f"{cache_root()}{os.sep}")
        if config.inipath:
            self._listener.opened.add(str(config.inipath))

    def new(self) -> dict[str, str]:
        opened, found = self._listener.opened, {}
        for file in opened - self._reported - self._listener.created:
            self._reported.add(file)
            if not (file.startswith(self._ignored) or is_installed(file)):
                path = _source_of(Path(file))
                name = path.relative_to(self._root) if path.is_relative_to(self._root) else path
                if current := _fingerprint(path):
                    found[f"{_FILE}{name.as_posix()}"] = current
        opened.clear()
        return found


def is_unchanged(name: str, was: str, known: dict[str, str], root: Path) -> bool:
    if name.startswith(_FILE):
        return _fingerprint(root / name.removeprefix(_FILE)) == was
    return known.get(name) == was


def _source_of(path: Path) -> Path:
    if path.parent.name == "__pycache__":
        return path.parent.with_name(f"{path.name.partition('.')[0]}.py")
    return path


def _fingerprint(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        return fingerprint(path) if path.is_file() else None
    return None


def opengl_in_use() -> str | None:
    """The device and driver behind this thread's OpenGL context, which is what MuJoCo draws on."""
    for name in _OPENGL_LIBRARIES if "mujoco" in sys.modules and sys.platform == "linux" else ():
        with suppress(OSError):
            ask = ctypes.CDLL(name, mode=os.RTLD_NOLOAD).glGetString
            ask.restype = ctypes.c_char_p
            if renderer := ask(_GL_RENDERER):
                return f"{renderer.decode()}, OpenGL {ask(_GL_VERSION).decode()}"
    return None
