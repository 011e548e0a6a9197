"""The files of a project that could shape a run, for registrations and provenance alike."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

_RUN_OR_ENVIRONMENT_MARKS = ("episodes.jsonl", "pyvenv.cfg")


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
