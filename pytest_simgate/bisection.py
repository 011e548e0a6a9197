"""Searches a range of commits for the first that fails a gate, each in a temporary clone."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pytest_simgate.errors import SimgateError
from pytest_simgate.importing import import_path_of
from pytest_simgate.plugin.baseline import tested_commit
from pytest_simgate.results.provenance import git
from pytest_simgate.results.run_folder import SUMMARY, RunFolder
from pytest_simgate.results.summary import GateEntry

_CACHES = ("__pycache__", ".pytest_cache")
_COMPARES = 3  # the exit status of the next line's program, for a suite that takes a baseline
_ASK_IF_IT_COMPARES = (
    "import sys, pathlib; from pytest_simgate.plugin.discovery import declared_experiments; "
    "found = declared_experiments(pathlib.Path(sys.argv[1]), sys.argv[2:]); "
    f"sys.exit({_COMPARES} * any(each.baseline_arms for each in found))"
)


class Trial(NamedTuple):
    """The suite's run on one commit."""

    commit: str
    folder: RunFolder
    log: Path
    gates: list[GateEntry]  # none if the run did not start

    def with_status(self, status: str) -> dict[str, GateEntry]:
        return {gate.id: gate for gate in self.gates if gate.selected and gate.status == status}


@dataclass
class Trials:
    """Runs the suite on commits, the good one first. The user's checkout is only read."""

    top: Path
    suite: str  # relative to the current folder
    options: Sequence[str]
    reports: Path
    baseline: str | None = None

    def of_good(self, commit: str) -> Trial:
        with self._cloned(commit) as start:
            asked = start("-c", _ASK_IF_IT_COMPARES, self.suite.partition("::")[0], *self.options)
            self.baseline = commit if asked == _COMPARES else None
        trial = self.of(commit)
        if self.baseline:
            with suppress(SimgateError):  # as for an exploratory run, which is never reused
                tested_commit(trial.folder)
                self.baseline = str(trial.folder.path)
        return trial

    def of(self, commit: str) -> Trial:
        folder = RunFolder(self.reports / commit[:12])
        ours = [f"--simgate-dir={folder.path}"]
        ours += [f"--simgate-baseline={self.baseline}"] * bool(self.baseline)
        with self._cloned(commit) as start:
            start("-m", "pytest", self.suite, *self.options, *ours)
        gates = folder.summary().gates if (folder.path / SUMMARY).exists() else []
        return Trial(commit, folder, self._log(commit), gates)

    def suite_edits(self, good: str, bad: str) -> list[str]:
        suite = self.suite.partition("::")[0]
        return _git(Path.cwd(), "rev-list", f"{good}..{bad}", "--", suite).split()

    def _log(self, commit: str) -> Path:
        return self.reports / f"{commit[:12]}.log"

    @contextmanager
    def _cloned(self, commit: str) -> Iterator[Callable[..., int]]:
        """Yields what runs Python there, in the folder that stands for the current one."""
        with tempfile.TemporaryDirectory(prefix="simgate-bisect-") as scratch:
            clone = Path(scratch).resolve() / "tree"
            _git(self.top, "clone", "--shared", "--no-checkout", ".", str(clone))
            _git(clone, "checkout", "--detach", commit)
            self._link_untracked(clone)
            here = clone / Path.cwd().resolve().relative_to(self.top)
            here.mkdir(parents=True, exist_ok=True)
            environment = os.environ | {"PYTHONPATH": import_path_of(clone, self.top)}

            def start(*arguments: str) -> int:
                with self._log(commit).open("wb") as log:
                    return subprocess.run(
                        [sys.executable, *arguments],
                        cwd=here,
                        env=environment,
                        stdin=subprocess.DEVNULL,
                        stdout=log,
                        stderr=subprocess.STDOUT,
                    ).returncode

            yield start

    def _link_untracked(self, clone: Path) -> None:
        """Checkpoints and footage stay in reach, as they do under `git bisect`."""
        listed = _git(self.top, "ls-files", "-z", "--others", "--directory")
        for name in filter(None, listed.split("\0")):
            link = clone / name
            is_wanted = link.name not in _CACHES and link.parent.is_dir()
            if is_wanted and not os.path.lexists(link):
                link.symlink_to(self.top / name)


def candidates(top: Path, goods: Sequence[str], bad: str) -> list[str]:
    """The commits that may be the first bad one, from the one that halves them best."""
    listed = _git(top, "rev-list", "--bisect-all", bad, *(f"^{each}" for each in goods), "--")
    return [line.partition(" ")[0] for line in listed.splitlines()]


def described(top: Path, commit: str) -> str:
    subject = git(top, "log", "-1", "--no-show-signature", "--format=%s", commit, "--") or ""
    return f"{commit} {''.join(filter(str.isprintable, subject))}"


def _git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
    if done.returncode:
        raise SimgateError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace')}")
    return os.fsdecode(done.stdout)
