"""Allure's generator, which only npm carries: installing it into the cache and running it."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from pytest_simgate.cache import cache_root, cached_folder
from pytest_simgate.conda import install_package
from pytest_simgate.errors import SetupError
from pytest_simgate.report.allure_labels import CATEGORIES
from pytest_simgate.results.commands import command

ALLURE_VERSION = "3.18.0"
MIN_NODE = (20, 19)
TIMEOUT_S = 300
_FOLDER = f"allure-{ALLURE_VERSION}"
_NODE_SPEC, _NODE_FOLDER = "nodejs 22.*", "nodejs-22"
_CLI = "node_modules/allure/cli.js"


def is_installed() -> bool:
    return (cache_root() / _FOLDER / ".complete").exists()


def install() -> Path:
    """Needs no root. Node comes from conda-forge where the machine has none that is fit."""
    if not _machine_has_node():
        own_node = f"install Node {MIN_NODE[0]}.{MIN_NODE[1]} or later with npm"
        install_package(_NODE_SPEC, _NODE_FOLDER, alternative=own_node)

    def fetch(folder: Path) -> None:
        package = f"allure@{ALLURE_VERSION}"
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", str(folder)]
        _run(["npm", "install", *flags, package], folder, f"could not install {package} from npm")

    return cached_folder(_FOLDER, fetch)


def generate(results: Path, history: Path, title: str) -> str:
    """Allure's single-file report of `results`."""
    if not is_installed():
        raise SetupError(f"for Allure's pages, run `{command('simgate', 'setup')}`")
    # In a folder of its own, since Allure runs any allurerc.js that it finds where it starts.
    with tempfile.TemporaryDirectory(prefix="simgate-") as name:
        scratch = Path(name)
        shutil.copytree(results, scratch / "results")  # it reads its argument as a glob
        config = {
            "name": title,
            "output": "report",
            "categories": {"rules": CATEGORIES},
            # No charts: they count every episode that ran as a pass, and so show a red run green.
            "plugins": {"awesome": {"options": {"singleFile": True, "sections": []}}},
        }
        if history.exists():
            config["historyPath"] = shutil.copy(history, name)
        (scratch / "allurerc.json").write_text(json.dumps(config))
        cli = str(cache_root().resolve() / _FOLDER / _CLI)
        _run(["node", cli, "generate", "results"], scratch, "the Allure generator failed")
        return (scratch / "report/index.html").read_text(encoding="utf-8")


def _run(arguments: list[str], folder: Path, failure: str) -> None:
    search = os.pathsep.join(
        [str(cache_root().resolve() / _NODE_FOLDER / "bin"), *os.get_exec_path()]
    )
    # ALLURE_* variables could make it upload the results or write outside its folder.
    environment = {name: v for name, v in os.environ.items() if not name.startswith("ALLURE_")}
    try:
        child = subprocess.run(
            arguments,
            cwd=folder,
            env=environment | {"PATH": search, "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"{failure} ({error}): run `simgate setup`") from None
    if child.returncode:
        said = " ".join(child.stderr.split())[:400]
        raise SetupError(f"{failure} ({said}): mend that and run `simgate setup`")


def _machine_has_node() -> bool:
    if not shutil.which("node") or not shutil.which("npm"):
        return False
    said = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout
    return tuple(map(int, re.findall(r"\d+", said)[:2])) >= MIN_NODE
