"""Allure's generator, which only npm carries: installing it into the cache and running it."""

import json
import shutil
import tempfile
from pathlib import Path

from pytest_simgate import node
from pytest_simgate.cache import cache_root
from pytest_simgate.errors import SetupError
from pytest_simgate.report.allure_labels import CATEGORIES
from pytest_simgate.results.commands import command

ALLURE_VERSION = "3.18.0"
_FOLDER = f"allure-{ALLURE_VERSION}"
_CLI = "node_modules/allure/cli.js"


def is_installed() -> bool:
    return (cache_root() / _FOLDER / ".complete").exists()


def install() -> Path:
    return node.install_from_npm("allure", ALLURE_VERSION)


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
        node.run(["node", cli, "generate", "results"], scratch, "the Allure generator failed")
        return (scratch / "report/index.html").read_text(encoding="utf-8")
