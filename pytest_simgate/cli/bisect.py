"""Name the first commit that turns a gate red.

Each commit runs in a temporary clone, with your untracked files linked in. A suite that takes
--simgate-baseline compares it with the good commit, under that one's gates, and reuses its
episodes. Any other suite runs as each commit has it, and commits that changed it are listed. A
commit that does not build, or is inconclusive, is skipped. As with `git bisect`, a fault that was
mended and came back may be named at either place. Every run and log is under reports/.

The exit status is 0 once a commit is named, 1 if only a range can be, and 2 if there is nothing to
search.
"""

from __future__ import annotations

import argparse
import os
import secrets
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_simgate.errors import SimgateError

if TYPE_CHECKING:
    from collections.abc import Collection

    from pytest_simgate.bisection import Trial, Trials

_OURS_TO_GIVE = ("--simgate-dir", "--simgate-baseline", "--simgate-resume")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--good", required=True, metavar="REF", help="a commit at which the gate passes")
    add("--bad", required=True, metavar="REF", help="a later one, at which it fails")
    add("suite", metavar="PATH", help="the suite's file or folder")
    add("options", nargs=argparse.REMAINDER, metavar="...", help="options for pytest")


def run(arguments: argparse.Namespace) -> int:
    from pytest_simgate.bisection import candidates, described
    from pytest_simgate.results.describe import gate_name

    trials, good_commit, bad_commit = _checked(arguments)
    top, count = trials.top, len(candidates(trials.top, [good_commit], bad_commit))
    trials.reports.mkdir(parents=True)
    print(f"Searching {count} commits. Each run and its log go into {trials.reports}", flush=True)
    bad, watched = _ends(trials, good_commit, bad_commit)
    goods, skipped = [good_commit], dict[str, str]()
    while untried := [
        c for c in candidates(top, goods, bad.commit) if c not in (bad.commit, *skipped)
    ]:
        trial = trials.of(untried[0])
        if watched & trial.with_status("failed").keys():
            bad, outcome = trial, "bad"
        elif watched <= trial.with_status("passed").keys():
            goods.append(trial.commit)
            outcome = "good"
        else:
            outcome = skipped[trial.commit] = f"skipped, since {_why_unsettled(trial, watched)}"
        _tell(trials, trial, outcome)

    if not trials.baseline and (edits := trials.suite_edits(good_commit, bad.commit)):
        print(
            "\nThese changed the suite itself, so a looser gate may have hidden an earlier fault:"
        )
        for commit in edits:
            print(f"  {described(top, commit)}")
    suspects = [each for each in candidates(top, goods, bad.commit) if each != bad.commit]
    if suspects:
        print(
            f"\nCannot name one commit. The first bad one is in this range of {len(suspects) + 1}:"
        )
        for commit in suspects:
            print(f"  {described(top, commit)} ({skipped[commit]})")
        print(f"  {described(top, bad.commit)} (bad)")
    else:
        print(f"\nFirst bad commit: {described(top, bad.commit)}")
    failed = [gate for key, gate in bad.with_status("failed").items() if key in watched]
    print(f"Gate: {', '.join(map(gate_name, failed))}")
    print(f"Report: {bad.folder.path / 'report.html'}")
    return int(bool(suspects))


def _checked(arguments: argparse.Namespace) -> tuple[Trials, str, str]:
    from pytest_simgate.bisection import Trials
    from pytest_simgate.plugin.baseline import resolve_commit
    from pytest_simgate.results.provenance import git

    here = Path.cwd().resolve()
    if not (found := git(here, "rev-parse", "--show-toplevel")):
        raise SimgateError(f"bisect needs git, and {here} to be in a git checkout")
    top = Path(found).resolve()
    good, bad = (resolve_commit(top, ref) for ref in (arguments.good, arguments.bad))
    if good == bad or git(top, "merge-base", "--is-ancestor", good, bad) is None:
        raise SimgateError(
            f"{arguments.good} does not come before {arguments.bad}: give --good an earlier "
            "commit of the same history, such as their `git merge-base`"
        )
    if taken := [each for each in arguments.options if each.partition("=")[0] in _OURS_TO_GIVE]:
        raise SimgateError(f"bisect decides {taken[0].partition('=')[0]} itself: leave it out")
    path, separator, rest = arguments.suite.partition("::")
    if not (suite := (here / path).resolve()).is_relative_to(top):
        raise SimgateError(f"{path} is outside {top}: name a suite of this repository")
    reports = here / "reports" / f"{datetime.now():%Y%m%d-%H%M%S}-bisect-{secrets.token_hex(2)}"
    typed = f"{os.path.relpath(suite, here)}{separator}{rest}"
    return Trials(top, typed, arguments.options, reports), good, bad


def _ends(trials: Trials, good_commit: str, bad_commit: str) -> tuple[Trial, set[str]]:
    """The bad commit's run, and the gates that it fails and the good one passes."""
    good = trials.of_good(good_commit)
    if not (passed := good.with_status("passed").keys()):
        raise SimgateError(
            f"no gate passes at the good commit, since {_why_unsettled(good)}: "
            "give --good a commit at which the suite is green"
        )
    _tell(trials, good, "good")
    if not trials.baseline:
        print("This suite takes no baseline, so each commit is judged by its own gates.")
    bad = trials.of(bad_commit)
    if not (watched := passed & bad.with_status("failed").keys()):
        raise SimgateError(
            f"no gate that passes at the good commit fails at the bad one, where "
            f"{_why_unsettled(bad)}: give other commits, or more seeds if a gate is inconclusive"
        )
    _tell(trials, bad, "bad")
    return bad, watched


def _why_unsettled(trial: Trial, among: Collection[str] = ()) -> str:
    from pytest_simgate.results.describe import by_urgency, gate_name

    gates = by_urgency(gate for gate in trial.gates if not among or gate.id in among)
    if not gates or gates[0].status == "incomplete":
        return f"it does not build or run (see {trial.log})"
    if gates[0].status == "passed":
        return "it lacks a gate" if among else "every gate passed"
    return f"{gate_name(gates[0])} is {gates[0].status}"


def _tell(trials: Trials, trial: Trial, outcome: str) -> None:
    from pytest_simgate.bisection import described

    subject = described(trials.top, trial.commit).partition(" ")[2]
    print(f"{trial.commit[:12]} {subject}: {outcome}", flush=True)
