"""Installs and runs the programs that only npm carries. It needs no root."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pytest_simgate.cache import cache_root, cached_folder
from pytest_simgate.conda import install_package
from pytest_simgate.errors import SetupError

MIN_NODE = (20, 19)
TIMEOUT_S = 300
_NODE_SPEC, _NODE_FOLDER = "nodejs 22.*", "nodejs-22"


def install_from_npm(name: str, version: str) -> Path:
    """Into the cache. Node comes from conda-forge where the machine has none that is fit."""
    if not _machine_has_node():
        own_node = f"install Node {MIN_NODE[0]}.{MIN_NODE[1]} or later with npm"
        install_package(_NODE_SPEC, _NODE_FOLDER, alternative=own_node)

    def fetch(folder: Path) -> None:
        package = f"{name}@{version}"
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", str(folder)]
        run(["npm", "install", *flags, package], folder, f"could not install {package} from npm")

    return cached_folder(f"{name}-{version}", fetch)


def run(command: Sequence[str], folder: Path, failure: str, stdin: bytes = b"") -> bytes:
    """What `node` or `npm` printed. `failure` opens the error."""
    search = os.pathsep.join(
        [str(cache_root().resolve() / _NODE_FOLDER / "bin"), *os.get_exec_path()]
    )
    # ALLURE_* variables could make Allure upload the results or write outside its folder.
    environment = {name: v for name, v in os.environ.items() if not name.startswith("ALLURE_")}
    try:
        child = subprocess.run(
            command,
            cwd=folder,
            env=environment | {"PATH": search, "NO_COLOR": "1"},
            input=stdin,
            capture_output=True,
            timeout=TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"{failure} ({error}): run `simgate setup`") from None
    if child.returncode:
        said = " ".join(child.stderr.decode(errors="replace").split())[:400]
        raise SetupError(f"{failure} ({said}): mend that and run `simgate setup`")
    return child.stdout


def _machine_has_node() -> bool:
    if not shutil.which("node") or not shutil.which("npm"):
        return False
    said = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout
    return tuple(map(int, re.findall(r"\d+", said)[:2])) >= MIN_NODE
