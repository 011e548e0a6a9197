"""Finds the function that draws a run's traces, and the code that it must draw them with."""

import os
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from pytest_simgate.design.design import DECLARED_FILM, Case
from pytest_simgate.design.experiment import Experiment
from pytest_simgate.errors import DesignError, SimgateError
from pytest_simgate.file_walk import is_project_file
from pytest_simgate.importing import import_path_of
from pytest_simgate.plugin.baseline import Comparison, checked_out
from pytest_simgate.plugin.discovery import declared_experiment
from pytest_simgate.report.run import Run
from pytest_simgate.results import provenance
from pytest_simgate.results.commands import suite_file
from pytest_simgate.sims.task import Task

Film = Callable[..., Iterable[Any]]
_REMEDY = "run from the folder where pytest ran, with the suite's extras installed"


def film_of(run: Run, case: Case) -> Film:
    """The one that the run names, or that its suite now declares, or else its task's own."""
    return _film(run, case.experiment, run.records[case].task)


@cache
def _film(run: Run, experiment: str, task: str | None) -> Film:
    folder = str(suite_file(run.summary.rerun, experiment).resolve().parent)
    sys.path += [each for each in (str(Path.cwd()), folder) if each not in sys.path]
    spec = run.designs[experiment].film
    try:
        if spec and spec != DECLARED_FILM:
            return _imported(spec)
    except DesignError:
        if _declared(run, experiment).film in (None, spec):
            raise
    declared = _declared(run, experiment)
    if declared.film:
        return declared.film if callable(declared.film) else _imported(declared.film)
    tasks = [each for each in _tasks_in_reach(declared) if each.name == task]
    if len({(each.env, repr(each.env_kwargs)) for each in tasks}) != 1:
        found = f"{len(tasks)} tasks named {task}" if task else "no simgate.Task"
        raise DesignError(
            f"{experiment} declares no film, and its suite has {found}: add film=task.film or "
            "film='module:callable' to the Experiment. The run need not be made again"
        )
    return tasks[0].film


def _imported(spec: str) -> Film:
    try:
        return pkgutil.resolve_name(spec)
    except (ImportError, AttributeError, ValueError) as error:
        raise DesignError(f"cannot load film={spec!r} ({error}): {_REMEDY}") from error


@cache
def _declared(run: Run, experiment: str) -> Experiment:
    rerun = run.summary.rerun
    suite, options = suite_file(rerun, experiment), rerun.arguments
    if "baseline" in run.summary.provenance and (comparison := Comparison.announced()):
        # The base's suite, as in the run. Only that one knows both trees.
        suite = comparison.base_root / suite.resolve().relative_to(Path(rerun.root).resolve())
        options = [*options, f"--rootdir={comparison.base_root}"]
    if not suite.exists():
        raise DesignError(f"cannot find the suite {suite}: {_REMEDY}")
    return declared_experiment(str(suite), experiment, options)


def _tasks_in_reach(experiment: Experiment) -> list[Task]:
    """Those that its episodes function can name, in containers and the project's modules too."""
    functions = (role.function for role in experiment.roles if role.kind == "case")
    pending: list[Any] = [each.__globals__ for each in functions]
    seen: dict[int, Any] = {}
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen[id(value)] = value
        if type(value) is ModuleType and is_project_file(vars(value).get("__file__") or "<"):
            pending.append(vars(value))
        elif type(value) in (dict, list, tuple):
            pending += value.values() if isinstance(value, Mapping) else value
    return [each for each in seen.values() if issubclass(type(each), Task)]


@contextmanager
def compared_trees(run: Run) -> Iterator[None]:
    """For a run that compared two trees: both as they then were, wherever the checkout is now."""
    tested = run.summary.provenance
    if "baseline" not in tested:
        yield
        return
    root = Path(run.summary.rerun.root).resolve()
    code = tested["candidate_code"]
    tops = {name.partition("/")[0] for name in (*code, *tested["code"])}
    changes = tested.get("changes_sha256")
    is_as_tested = provenance.hashes_under(root, tops) == code and (
        provenance.changes_since(root, str(tested["commit"])) == changes
    )
    if not is_as_tested and (tested["uncommitted_changes"] or not tested["commit"]):
        raise SimgateError(
            "this run tested uncommitted changes that the working tree no longer has, so a video "
            "would not show what the policy saw: restore them, or run the gate again"
        )
    with ExitStack() as stack:
        commit, base = stack.enter_context(checked_out(root, tested["baseline"]))
        if not is_as_tested:
            candidate = stack.enter_context(checked_out(root, str(tested["commit"])))[1]
            stack.enter_context(_importing_from(candidate, root))
            root = candidate
        stack.enter_context(Comparison(commit, str(base), str(root), None).announcing())
        yield


@contextmanager
def _importing_from(tree: Path, instead_of: Path) -> Iterator[None]:
    """An editable install points into the checkout, and each side's path is made from this one."""
    before = list(sys.path)
    sys.path[:0] = import_path_of(tree, instead_of).split(os.pathsep)
    try:
        yield
    finally:
        sys.path[:] = before
