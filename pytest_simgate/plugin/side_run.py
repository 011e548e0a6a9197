"""Throwaway runs for `simgate plan` and `simgate verify --rerun`, which load this with `-p`.

Such a run wants measurements, not decisions: no gate or condition holds a stage back, every check
counts as true so that gates reach all their estimates, no report is built, and it is never
green.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pytest

from pytest_simgate.design.design import Case
from pytest_simgate.errors import SimgateError
from pytest_simgate.results.run_folder import SUMMARY, RunFolder

_ONLY_CASES = "SIMGATE_SIDE_RUN_CASES"
_IS_SIDE_RUN = pytest.StashKey[bool]()


@contextmanager
def side_run(
    suite: Path, arguments: Sequence[str], only: Collection[Case] = ()
) -> Iterator[RunFolder]:
    with tempfile.TemporaryDirectory(prefix="simgate-") as scratch:
        run, cases = RunFolder(Path(scratch) / "run"), Path(scratch) / "cases.json"
        cases.write_text(json.dumps(list(only)), encoding="utf-8")
        plugins = ["-p", __name__, "-p", "no:cacheprovider"]
        options = ["-q", *plugins, f"--simgate-dir={run.path}", *arguments]
        done = subprocess.run(
            [sys.executable, "-m", "pytest", str(suite.absolute()), *options],
            env={**os.environ, _ONLY_CASES: str(cases)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if not (run.path / SUMMARY).exists() or not any(run.records()):
            raise SimgateError(f"{suite} ran no episode:\n{done.stdout[-3000:]}")
        yield run


def pytest_configure(config: pytest.Config) -> None:
    if _ONLY_CASES not in os.environ or not (config.option.simgate_seeds or _only_cases()):
        raise pytest.UsageError("simgate: a side run can never stand in for a real one")
    config.stash[_IS_SIDE_RUN] = True


def is_side_run(config: pytest.Config) -> bool:
    return config.stash.get(_IS_SIDE_RUN, False)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if only := _only_cases():
        items[:] = [
            item
            for item in items
            if isinstance(case := _parameters(item).get("case"), Case) and case in only
        ]


def _parameters(item: pytest.Item) -> dict[str, object]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def _only_cases() -> set[Case]:
    return {Case(*case) for case in json.loads(Path(os.environ[_ONLY_CASES]).read_bytes())}
