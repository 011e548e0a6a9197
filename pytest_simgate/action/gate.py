"""Runs the suite, and raises unless it is green."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlparse

from pytest_simgate.action import compares
from pytest_simgate.action.install import python, run_python
from pytest_simgate.action.job import Job, set_outputs
from pytest_simgate.errors import SimgateError

_OURS_TO_GIVE = (
    "--simgate-dir",
    "--simgate-baseline",
    "--simgate-resume",
    "--simgate-no-require-gates",
)
_LIST_ORIGINS = (
    "from importlib.metadata import distributions\n"
    "for each in distributions():\n"
    "    if each.name != 'pytest-simgate' and (text := each.read_text('direct_url.json')):\n"
    "        print(*text.splitlines())"
)


def pytest_options(job: Job) -> list[str]:
    if not job.inputs["suite"]:
        raise SimgateError("`suite` is empty: give the path of the suite's file or folder")
    try:
        options = shlex.split(job.inputs["options"])
    except ValueError as error:
        raise SimgateError(f"cannot read `options` ({error}): quote them as in a shell") from None
    if taken := [name for each in options if (name := each.partition("=")[0]) in _OURS_TO_GIVE]:
        raise SimgateError(f"the action decides {taken[0]} itself: leave it out of `options`")
    return options


def decide(job: Job) -> None:
    run, options = Path(job.output("prepare", "run")), pytest_options(job)
    path, separator, rest = job.inputs["suite"].partition("::")
    if not (job.folder / path).exists():
        raise SimgateError(f"there is no {path} in {job.folder}: correct `suite`")
    # Relative, so that the base has it too, and never taken for an option.
    suite = f"./{os.path.relpath(job.folder / path, job.folder)}{separator}{rest}"
    ours = [f"--simgate-dir={run}", "--simgate-require-gates"]
    if _compares(job, suite, options):
        if not (base := job.output("prepare", "base")):
            raise SimgateError(
                "this suite compares a change with its base, and only a pull request names one: "
                "limit `on: push` to your default branch, as in `push: {branches: [main]}`"
            )
        _refuse_installed_copies(job)
        set_outputs(base=base)
        ours.append(f"--simgate-baseline={base}")
    status = run_python(job, "-m", "pytest", suite, "-q", "-n", "auto", *options, *ours)
    _require_green(status, run)


def _compares(job: Job, suite: str, options: list[str]) -> bool:
    if (choice := job.choice("compare", "auto", "true", "false")) != "auto":
        return choice == "true"
    base = job.output("prepare", "base") or "HEAD"
    answer = run_python(job, "-m", compares.__name__, base, suite, *options)
    if answer not in (compares.YES, compares.NO):
        raise SimgateError(
            "pytest cannot collect the suite's experiments as the base has them: see the job's "
            "log. If the suite takes no --simgate-baseline, `compare: false` leaves the base out"
        )
    return answer == compares.YES


def _refuse_installed_copies(job: Job) -> None:
    """The base could import such a copy of the changed code, and would then equal the change."""
    listed = subprocess.run([python(job), "-I", "-c", _LIST_ORIGINS], capture_output=True)
    for origin in map(json.loads, listed.stdout.splitlines()):
        if "dir_info" not in origin or origin["dir_info"].get("editable"):
            continue
        folder = unquote(urlparse(origin["url"]).path)
        files = [f"{folder}/{name}" for name in ("pyproject.toml", "setup.py")]
        command = ["git", "--literal-pathspecs", "ls-files", "--", *files]
        if subprocess.run(command, cwd=job.folder, capture_output=True).stdout:
            raise SimgateError(
                f"{folder} is installed as a copy, which the base could import in place of its "
                "own code: in `install`, use `pip install -e`"
            )


def _require_green(status: int, run: Path) -> None:
    """Status 0 is not enough: `--collect-only` gives it, and so does native code's `_exit(0)`."""
    try:
        summary = json.loads((run / "summary.json").read_bytes())
    except (OSError, ValueError):
        summary = {}
    if not summary.get("finished"):
        raise SimgateError(
            f"pytest ended with status {status} before the suite was judged: see the job's log"
        )
    if problems := summary["problems"]:
        more = f" (and {len(problems) - 1} more)" * (len(problems) > 1)
        raise SimgateError(f"the suite is not green: {problems[0][:500]}{more}")
    if status:
        raise SimgateError(
            f"no gate is red, but pytest ended with status {status}: see the job's log"
        )
