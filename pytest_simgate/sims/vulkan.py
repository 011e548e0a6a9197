"""The Vulkan driver that SAPIEN renders with: a GPU's if one works, else a cached lavapipe."""

import ctypes
import os
import platform
import subprocess
import sys
import warnings
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from pytest_simgate.cache import cache_root
from pytest_simgate.conda import install_package
from pytest_simgate.errors import SetupError

# From conda-forge, because the lavapipe of Debian 12 (22.3) cannot run SAPIEN.
LAVAPIPE_VERSION = "26.2.3"
_FOLDER = f"lavapipe-{LAVAPIPE_VERSION}"
_VARIABLE = "VK_ICD_FILENAMES"
_GPU_NODES = ("nvidia[0-9]*", "dri/renderD*", "dxg")
_PROBE = Path(__file__).with_name("vulkan_probe.py")
_FAILURES: dict[str, str] = {}  # the probe's last words, by manifest


def install_driver() -> Path:
    """Install lavapipe into the cache, with no conda and no root, and return its folder."""
    spec = f"mesa-lavapipe =={LAVAPIPE_VERSION}"
    return install_package(spec, _FOLDER, alternative=f"point {_VARIABLE} at a driver")


def select_driver() -> str:
    """Make SAPIEN use a working driver, and return the device's name.

    Call it before SAPIEN first renders. The user's own VK_ICD_FILENAMES is the only candidate when
    set. Nothing is installed.
    """
    if find_spec("sapien") is None:
        raise SetupError("SAPIEN is missing. Run `pip install 'pytest-simgate[maniskill]'`.")
    own = _own_choice()
    found = _working_driver(own)
    if found is None and own:
        raise SetupError(
            f"SAPIEN cannot render with {_VARIABLE}={own}. "
            "Unset it and run `simgate setup`, which installs a software driver."
        )
    if found is None:
        raise SetupError(
            "no Vulkan driver here can run SAPIEN. "
            "Run `simgate setup`, which installs a software driver without root."
        )
    manifest, device = found
    if manifest:
        os.environ[_VARIABLE] = manifest
    # With a worker on each core, lavapipe's own threads only add hand-overs.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    return device


def preload_driver() -> None:
    """Call before opening OpenGL, in case this process renders with SAPIEN later.

    The system's Mesa would otherwise load an older libxcb, beside which our lavapipe cannot load.
    """
    for library in (cache_root() / _FOLDER).glob("lib/libvulkan_lvp.so"):
        with suppress(OSError):  # only SAPIEN needs it, and select_driver names the remedy
            ctypes.CDLL(str(library))


def driver_description() -> str:
    """Name the driver that `select_driver` picks, for provenance, without loading SAPIEN here."""
    found = _working_driver(_own_choice()) if find_spec("sapien") else None
    return found[1] if found else "none"


def _own_choice() -> str:
    """Importing SAPIEN may set the variable too, to a guess that ships inside it."""
    manifest = os.environ.get(_VARIABLE, "")
    return "" if Path(manifest).parent.name == "vulkan_library" else manifest


def _working_driver(own: str) -> tuple[str, str] | None:
    """The manifest ("" for the system's drivers) and device name of the first that works."""
    lavapipe = map(str, (cache_root() / _FOLDER).glob("share/vulkan/icd.d/lvp_icd*.json"))
    has_gpu = sys.platform != "linux" or any(any(Path("/dev").glob(node)) for node in _GPU_NODES)
    for manifest in [own] if own else [*[""] * has_gpu, *lavapipe]:
        device = _probe(manifest)
        # The system's own software driver is passed over: its version would move the pixels.
        if device and (manifest or not device.startswith("llvmpipe")):
            return manifest, device
        if not (manifest or own):
            cause = f"only {device} is listed" if device else _FAILURES.get(manifest)
            warnings.warn(
                f"simgate: this machine has a GPU, but SAPIEN cannot render on it ({cause}), so a "
                "far slower software driver is tried. Install the GPU's Vulkan driver; in an "
                "NVIDIA container, add `graphics` to NVIDIA_DRIVER_CAPABILITIES",
                stacklevel=1,
            )
    return None


@cache
def _probe(manifest: str) -> str:
    """The device's name with its driver's, or "". Ours is kept, since every worker asks."""
    if not manifest.startswith(str(cache_root() / _FOLDER)):
        return _try(manifest)
    # The name holds the vector width, which follows the CPU, and a cache can move between hosts.
    note = cache_root() / _FOLDER / f"driver-{platform.node()}-{version('sapien')}.txt"
    if not (device := note.read_text() if note.exists() else ""):
        note.write_text(device := _try(manifest))
    return device


def _try(manifest: str) -> str:
    """Try in a child, since a bad driver can crash and SAPIEN picks its device only once."""
    environment = {**os.environ, _VARIABLE: manifest}
    if not manifest:
        del environment[_VARIABLE]
    child = subprocess.run(
        [sys.executable, "-c", _PROBE.read_text(encoding="utf-8")],
        env=environment,
        capture_output=True,
        text=True,
    )
    _FAILURES[manifest] = child.stderr.strip().rpartition("\n")[2] or f"status {child.returncode}"
    return child.stdout.strip().rpartition("\n")[2] if child.returncode == 0 else ""
