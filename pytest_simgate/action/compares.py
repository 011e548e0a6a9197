"""Asks whether a suite takes --simgate-baseline. It runs in the project's own environment.

    python -m pytest_simgate.action.compares BASE SUITE [OPTION ...]

The base is asked, or a change could drop its own comparison and be judged by its own gates.
"""

import os
import subprocess
import sys
from pathlib import Path

from pytest_simgate.errors import SimgateError

YES, NO = 10, 11  # exit statuses that no crash gives
_ASK = (
    "import sys, pathlib; from pytest_simgate.plugin.discovery import declared_experiments; "
    "found = declared_experiments(pathlib.Path(sys.argv[1]), sys.argv[2:]); "
    f"sys.exit({YES} if any(each.baseline_arms for each in found) else {NO})"
)


def main(base: str, suite: str, *options: str) -> int:
    from pytest_simgate.importing import import_path_of
    from pytest_simgate.plugin.baseline import checked_out
    from pytest_simgate.results.provenance import git

    here, path = Path.cwd().resolve(), suite.partition("::")[0]
    top = Path(git(here, "rev-parse", "--show-toplevel") or here).resolve()
    with checked_out(top, base) as (_, base_top):
        there = base_top / here.relative_to(top)
        root, folder = (base_top, there) if (there / path).exists() else (top, here)
        variables = os.environ | {"PYTHONPATH": import_path_of(root, top)}
        command = [sys.executable, "-c", _ASK, str(folder / path), *options]
        return subprocess.run(command, cwd=folder, env=variables).returncode


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except SimgateError as error:
        sys.exit(str(error))
