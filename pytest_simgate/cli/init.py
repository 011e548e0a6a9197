"""Write a working project: short suites for your task, or else a copy of the shipped ones."""

import argparse
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pytest_simgate.errors import DesignError, SimgateError
from pytest_simgate.plugin.env_options import json_object

_PACKAGE = Path(__file__).parents[1]
_OF_EVERY_PROJECT = {
    "pytest.ini": "[pytest]\naddopts = --import-mode=importlib\npythonpath = .\n",
    "reports/.gitignore": "*\n",
}
_NEXT_STEPS = {
    "wrist_screen.py": "pytest wrist_screen.py -n auto",
    "renderer_gate.py": "pytest renderer_gate.py -n auto --simgate-baseline main"
    "    # once these files are committed there",
}
_SHIPPED = ("conftest.py", "fixtures", "suites")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", nargs="?", default=".", help="made if it does not exist"
    )
    parser.add_argument("--env", metavar="MODULE:ID", help="your task's environment")
    parser.add_argument("--env-kwargs", metavar="JSON", help="keywords to build it with")


def run(arguments: argparse.Namespace) -> int:
    folder: Path = arguments.folder
    if arguments.env:
        files = _suites_for(
            arguments.env, json_object("--env-kwargs", arguments.env_kwargs or "{}")
        )
        _refuse_taken(folder, files)
        then = "".join(f"\n  {_NEXT_STEPS[name]}" for name in _NEXT_STEPS if name in files)
        steps = f"pytest\nThen put your policy in lab.py{', and run:' if then else '.'}{then}"
    elif arguments.env_kwargs:
        raise DesignError("name the environment to build with --env")
    else:
        _refuse_taken(folder, _SHIPPED)
        _copy_shipped(folder)
        files, steps = {}, "simgate setup\n  pytest suites/wrist_screen -n auto"
    (folder / "reports").mkdir(parents=True, exist_ok=True)
    for name, text in (files | _OF_EVERY_PROJECT).items():
        (folder / name).write_text(text, encoding="utf-8")
    print(f"Wrote {folder.resolve()}. In it, run:\n  {steps}")
    return 0


def _refuse_taken(folder: Path, names: Iterable[str]) -> None:
    if taken := [name for name in (*names, *_OF_EVERY_PROJECT) if (folder / name).exists()]:
        raise SimgateError(f"{folder} already has {', '.join(taken)}: name another folder")


def _copy_shipped(folder: Path) -> None:
    # A wheel carries the project inside the package; a checkout has it alongside.
    source = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parent
    for name in ("fixtures", "suites"):
        shutil.copytree(source / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source / "conftest.py", folder)


def _suites_for(env: str, env_kwargs: dict[str, Any]) -> dict[str, str]:
    """The task is built here, so that only the suites that its cameras allow are written."""
    import jinja2

    from pytest_simgate.protocols.cameras import likely_wrists
    from pytest_simgate.rollout.drivers import action_limits
    from pytest_simgate.sims.task import Task

    task = Task(env, env_kwargs=env_kwargs)
    task.reset(0)
    observation = task.observe()
    cameras, limits = list(observation.images), action_limits(observation)
    wrist = next(iter(likely_wrists(cameras) or cameras), None)
    facts = {
        "env": env,
        "env_kwargs": env_kwargs,
        "max_ticks": None if getattr(task.simulator, "max_ticks", None) else 200,
        "action_size": len(observation.joints_rad if limits is None else limits),
        "action_dtype": "float32" if limits is None or limits.dtype.kind == "f" else "int64",
        "wrist": wrist,
        "control": next((name for name in cameras if name != wrist), None),
    }
    names = ["lab.py", "test_task.py", *["renderer_gate.py", "wrist_screen.py"][: len(cameras)]]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pytest_simgate.cli", "starter"), keep_trailing_newline=True
    )
    templates.filters["repr"] = repr
    return {name: templates.get_template(f"{name}.jinja").render(facts) for name in names}
