"""What a run depended on: code, versions and the machine."""

import hashlib
import importlib.metadata
import os
import platform
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pytest_simgate.digests import file_sha256, short_sha256
from pytest_simgate.file_walk import shaping_files

PACKAGES = (
    "pytest-simgate",
    "pytest",
    "numpy",
    "scipy",
    "statsmodels",
    "torch",
    "transformers",
    "mani_skill",
    "sapien",
    "opencv-python",
    "robosuite",
    "lerobot",
    "mujoco",
    "numba",
    "gymnasium",
)
# Larger files are told apart by size and date, so that a folder of checkpoints starts quickly.
MAX_HASHED_BYTES = 64 * 2**20
_ARM_KEYS = ("implementer", "part", "variant")
# These make one CPU round as another does.
KERNEL_CHOICES = (
    "OPENBLAS_CORETYPE",
    "NPY_DISABLE_CPU_FEATURES",
    "MKL_CBWR",
    "MKL_ENABLE_INSTRUCTIONS",
    "ATEN_CPU_CAPABILITY",
    "ONEDNN_MAX_CPU_ISA",
)
MACHINE_TYPE = ("cpu", "graphics_driver")
BASE_MUST_MATCH = (
    "code",
    "versions",
    "policies",
    "reference",
    "options",
    "monitor_limits",
    *MACHINE_TYPE,
)
MUST_MATCH = (*BASE_MUST_MATCH, "candidate_code")


def git(root: Path, *arguments: str) -> str | None:
    """A git command's output, or None where it fails or git is absent."""
    try:
        done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True)
    except FileNotFoundError:
        return None
    return None if done.returncode else done.stdout.strip()


def machine() -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        for distribution in importlib.metadata.distributions(name=package):
            versions.setdefault(package, distribution.version)
    settings = "".join(f", {name}={os.environ[name]}" for name in KERNEL_CHOICES if os.getenv(name))
    return {"versions": versions, "cpu": _cpu() + settings}


def checkout(root: Path) -> dict[str, Any]:
    return {
        "commit": git(root, "rev-parse", "HEAD"),
        "uncommitted_changes": bool(git(root, "status", "--porcelain", "--untracked-files=no")),
        "changes_sha256": changes_since(root, "HEAD"),
    }


def changes_since(root: Path, commit: str) -> str:
    """A digest of the tracked files that differ from the commit's, as they now are."""
    names = git(root, "diff", "--name-only", "-z", "--relative", commit, "--") or ""
    paths = {name: root / name for name in filter(None, names.split("\0"))}
    return short_sha256(
        {name: each.is_file() and fingerprint(each) for name, each in paths.items()}
    )


def code_hashes(root: Path) -> dict[str, str]:
    """Hash each top-level file or folder of the project that a loaded module comes from.

    Whole folders count, since weights, assets and modules not yet imported shape episodes too.
    """
    prefix, environment = f"{root}{os.sep}", f"{sys.prefix}{os.sep}"
    files = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    tops = {
        Path(file.removeprefix(prefix)).parts[0]
        for file in files
        if isinstance(file, str) and file.startswith(prefix) and not file.startswith(environment)
    }
    return hashes_under(root, tops - {"pytest", "_pytest"})  # xdist copies these to remote hosts


def hashes_under(root: Path, tops: Iterable[str]) -> dict[str, str]:
    return {
        path.relative_to(root).as_posix(): fingerprint(path)
        for top in sorted(tops)
        for path in project_files(root / top)
    }


def project_files(top: Path) -> Iterator[Path]:
    """A link to a folder is followed only at the top, since one further down could loop."""
    return shaping_files(
        [top], skip=lambda path: path != top and path.is_symlink() and path.is_dir()
    )


def differences(
    earlier: Mapping[str, Any], now: Mapping[str, Any], keys: Iterable[str] = MUST_MATCH
) -> list[str]:
    """Each way in which two provenances could give different bits."""
    found = []
    for key in keys:
        old, new = earlier.get(key), now.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            for name in sorted(name for name in {*old, *new} if old.get(name) != new.get(name)):
                change = (
                    "changed"
                    if key.endswith("code")
                    else f"was {old.get(name)}, is {new.get(name)}"
                )
                found.append(f"{key}: {name} {change}")
        elif old != new:
            found.append(f"{key}: was {old}, is {new}")
    return found


def fingerprint(path: Path, max_hashed_bytes: int = MAX_HASHED_BYTES) -> str:
    stat = path.stat()
    if stat.st_size > max_hashed_bytes:
        return f"{stat.st_size} bytes at {stat.st_mtime_ns}"
    return file_sha256(path)[:16]


def _cpu() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    if not cpuinfo.exists():
        return platform.processor() or platform.machine()
    return cpu_name(cpuinfo.read_text())


def cpu_name(cpuinfo: str) -> str:
    rows = (line.partition(":") for line in cpuinfo.splitlines())
    facts: dict[str, list[str]] = {}
    for key, _, value in rows:
        facts.setdefault(key.strip(), []).append(value.strip())
    name = facts.get("model name", [platform.machine()])[0]
    if "CPU part" in facts:  # Arm gives no model name, and one chip may mix kinds of core
        cores = zip(*(facts[f"CPU {key}"] for key in _ARM_KEYS), strict=True)
        kinds = (", ".join(map(" ".join, zip(_ARM_KEYS, core, strict=True))) for core in cores)
        return f"{name} ({'; '.join(sorted(set(kinds)))})"
    family, model = (facts.get(key, ["?"])[0] for key in ("cpu family", "model"))
    return f"{name} (family {family}, model {model})"


def listing(path: Path) -> str:
    """A cheap fingerprint of a large folder, from its files' names, sizes and dates."""
    stats = [
        (str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in project_files(path)
    ]
    return f"{path} ({hashlib.sha256(repr(stats).encode()).hexdigest()[:16]})"
