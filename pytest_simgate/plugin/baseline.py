"""--simgate-baseline: runs the suite as the base commit has it, against the working tree.

The base is written to a temporary folder and pytest starts again from there, so that gates,
margins, policy and plugin are all the base's. The working tree is only the thing under test.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import pytest

from pytest_simgate.errors import SimgateError
from pytest_simgate.importing import import_path_of
from pytest_simgate.results import seal
from pytest_simgate.results.provenance import git
from pytest_simgate.results.run_folder import SUMMARY, RunFolder

# Written by the working tree's plugin and read by the base's, so fields may only be added.
_VARIABLE = "SIMGATE_COMPARISON"
# `python -m pytest` would put the working tree first on the path.
_START = "import sys; sys.path[0] = sys.argv.pop(1); import pytest; sys.exit(pytest.main())"


@dataclass(frozen=True)
class Comparison:
    commit: str
    base_root: str
    candidate_root: str
    stored_run: str | None

    @classmethod
    def current(cls, config: pytest.Config) -> "Comparison | None":
        """The comparison that this process was started for."""
        found = cls.announced()
        return found if found and found.base_root == str(config.rootpath) else None

    @classmethod
    def announced(cls) -> "Comparison | None":
        given = json.loads(os.environ.get(_VARIABLE, "{}"))
        return cls(**{name: given[name] for name in cls.__dataclass_fields__}) if given else None

    @contextmanager
    def announcing(self) -> Iterator[None]:
        """To a pytest that starts meanwhile, here or in a child process."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(_VARIABLE, json.dumps(asdict(self)))
            yield


def run_from_base(config: pytest.Config) -> int:
    given, root = config.option.simgate_baseline, config.rootpath.resolve()
    folder = config.invocation_params.dir / given
    is_stored = (folder / SUMMARY).is_file()
    ref = tested_commit(RunFolder(folder)) if is_stored else given
    with checked_out(root, ref) as (commit, base_root):
        comparison = Comparison(
            commit, str(base_root), str(root), str(folder) if is_stored else None
        )
        arguments = _arguments_for_base(config, base_root, given)
        with comparison.announcing():
            child = subprocess.Popen(
                [sys.executable, "-c", _START, str(base_root), *arguments],
                cwd=config.invocation_params.dir,
                env=os.environ | {"PYTHONPATH": import_path_of(base_root, root)},
            )
        # Ctrl-C reaches the child too, which needs time to write its run folder.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            return child.wait()
        finally:
            signal.signal(signal.SIGINT, handler)


@contextmanager
def checked_out(root: Path, ref: str) -> Iterator[tuple[str, Path]]:
    """The commit, and `root` as it has it, in a temporary folder."""
    if not (top := git(root, "rev-parse", "--show-toplevel")):
        raise SimgateError(f"--simgate-baseline needs git, and {root} to be in a git checkout")
    commit = resolve_commit(root, ref)
    with tempfile.TemporaryDirectory(prefix="simgate-base-") as scratch:
        export = Path(scratch).resolve() / "tree"
        _export(Path(top), commit, export)
        yield commit, export / root.relative_to(top)


def tested_commit(folder: RunFolder) -> str:
    summary = folder.summary()
    tested = summary.provenance
    flaws = {
        "is exploratory": summary.exploratory,
        "did not finish": not summary.finished,
        "names no commit": not tested["commit"],
        "tested uncommitted changes": tested["uncommitted_changes"],
        "was altered after the run": seal.changes(folder),
    }
    if found := [flaw for flaw, present in flaws.items() if present]:
        raise SimgateError(f"{folder.path} {' and '.join(found)}: give a git ref as the baseline")
    return str(tested["commit"])


def resolve_commit(root: Path, ref: str) -> str:
    if commit := git(root, "rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}"):
        return commit
    if git(root, "rev-parse", "--is-shallow-repository") == "true":
        raise SimgateError(
            f"this clone is shallow and lacks {ref}: run `git fetch --unshallow origin "
            "'+refs/heads/*:refs/remotes/origin/*'`, or check out with fetch-depth: 0"
        )
    branches = git(root, "for-each-ref", "--count=10", "--format=%(refname:short)") or ""
    raise SimgateError(
        f"{ref} is neither a run folder nor a git ref: run `git fetch`, or name one of "
        + ", ".join(branches.split())
    )


def _export(top: Path, commit: str, export: Path) -> None:
    """Through an index of its own, which leaves the checkout, its index and .git untouched."""
    environment = os.environ | {"GIT_INDEX_FILE": str(export.with_name("index"))}
    for command in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={export}/"]):
        done = subprocess.run(["git", *command], cwd=top, env=environment, capture_output=True)
        if done.returncode:
            raise SimgateError(f"cannot check out {commit}: {done.stderr.decode(errors='replace')}")


def _arguments_for_base(config: pytest.Config, base_root: Path, ref: str) -> list[str]:
    targets = {}
    for target in config.option.file_or_dir or ():
        path, separator, rest = target.partition("::")
        absolute = (config.invocation_params.dir / path).resolve()
        within = os.path.relpath(absolute, config.rootpath.resolve())
        if within.startswith("..") or not (base_root / within).exists():
            raise SimgateError(
                f"{ref} has no {within}, and the gates must come from the base: "
                "merge the suite there first"
            )
        targets[target] = f"{base_root / within}{separator}{rest}"
    arguments = config.invocation_params.args
    if not targets or not set(targets) <= set(arguments) or config.option.inifilename:
        raise SimgateError(
            "with --simgate-baseline, name the suite on the command line and leave out -c: "
            "the suite and its configuration come from the base"
        )
    return [
        *(targets.get(argument, argument) for argument in arguments),
        f"--rootdir={base_root}",
        f"--simgate-baseline={ref}",
    ]
