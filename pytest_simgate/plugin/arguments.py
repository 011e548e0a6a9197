"""Adjusts a run's command line, before pytest acts on it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pytest

DIED = "the process died during this case"
_TAKE_PATHS = (
    "--simgate-dir",
    "--simgate-recorded",
    "--simgate-reference",
    "--simgate-baseline",
    "--simgate-encoder",
)


def join_paths_to_their_options(config: pytest.Config) -> bool:
    """Returns whether pytest must start again, since it has already been misled.

    pytest looks for its rootdir before it knows our options, so it takes the `../out` of
    `--simgate-dir ../out` for a test path, once that exists. Workers get the joined form.
    """
    given = config.invocation_params
    joined, paths = _joined(given.args)
    config.invocation_params = replace(given, args=tuple(joined))
    here = given.dir.resolve()
    places = ((here / path).resolve() for path in paths)
    return any(place.exists() and not place.is_relative_to(here) for place in places)


def _joined(arguments: Sequence[str]) -> tuple[list[str], list[Path]]:
    joined: list[str] = []
    paths = []
    for argument in arguments:
        if joined and joined[-1] in _TAKE_PATHS:
            joined[-1] += f"={argument}"
            paths.append(Path(argument))
        else:
            joined.append(argument)
    return joined, paths


def resume_a_death_in_a_worker(config: pytest.Config) -> None:
    """A case that took its process down may do so again, and must not take the rest with it."""
    from pytest_simgate.results.run_folder import EARLIER_ERRORS, EPISODES

    option = config.option
    if getattr(option, "numprocesses", 1) or option.tx or option.usepdb or option.collectonly:
        return
    folder = config.invocation_params.dir / (option.simgate_dir or "")
    files = (folder / name for name in (EPISODES, EARLIER_ERRORS))
    if any(file.is_file() and DIED.encode() in file.read_bytes() for file in files):
        option.numprocesses = 1
