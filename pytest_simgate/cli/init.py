"""Write a working project: the suites, their fixtures with weights, and a conftest."""

import argparse
import shutil
from pathlib import Path

from pytest_simgate.errors import SimgateError

_PACKAGE = Path(__file__).parents[1]
_PYTEST_INI = """\
[pytest]
addopts = --import-mode=importlib
pythonpath = .
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if it does not exist")


def run(arguments: argparse.Namespace) -> int:
    folder: Path = arguments.folder
    # A wheel carries the project inside the package; a checkout has it alongside.
    source = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parent
    written = {"pytest.ini": _PYTEST_INI, "reports/.gitignore": "*\n"}
    names = ["conftest.py", "fixtures", "suites", *written]
    if taken := [name for name in names if (folder / name).exists()]:
        raise SimgateError(f"{folder} already has {', '.join(taken)}: name another folder")
    for name in ("fixtures", "suites"):
        shutil.copytree(source / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source / "conftest.py", folder)
    (folder / "reports").mkdir(exist_ok=True)
    for name, text in written.items():
        (folder / name).write_text(text, encoding="utf-8")
    print(f"Wrote {folder}. In it, run:\n  simgate setup\n  pytest suites/wrist_screen -n auto")
    return 0
