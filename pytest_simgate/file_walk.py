"""The files of a project that could shape a run, for registrations and provenance alike."""

import os
import site
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

_RUN_OR_ENVIRONMENT_MARKS = ("episodes.jsonl", "pyvenv.cfg")
LIBRARY = f"{Path(__file__).parent}{os.sep}"


def is_installed(file: str) -> bool:
    """Whether the file came with Python or with a package."""
    return file.startswith(_installed_folders())


def is_project_file(file: str) -> bool:
    return not (file.startswith((LIBRARY, "<")) or is_installed(file)) and Path(file).exists()


def source_file(code: CodeType, names: Mapping[str, Any]) -> str:
    """Of code with these globals. pytest's cached code keeps its old path when a project moves."""
    file = names.get("__file__")
    is_moved = isinstance(file, str) and file.endswith(code.co_filename.rpartition(os.sep)[2])
    return str(file) if is_moved else code.co_filename


@cache
def _installed_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    folders = [paths["stdlib"], paths["platstdlib"], paths["scripts"], *site.getsitepackages()]
    folders.append(site.getusersitepackages())
    return tuple({f"{form}{os.sep}" for each in folders for form in (each, Path(each).resolve())})


def shaping_files(paths: Iterable[Path], *, skip: Callable[[Path], bool]) -> Iterator[Path]:
    """At or under `paths`, in order: not hidden, Markdown, caches, environments or run folders.

    Stored registrations list what this yields, so a change here makes their suites drift.
    """
    for path in sorted(paths):
        if path.name.startswith((".", "__pycache__")) or path.suffix == ".md" or skip(path):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not any((path / m).exists() for m in _RUN_OR_ENVIRONMENT_MARKS):
            yield from shaping_files(path.iterdir(), skip=skip)
