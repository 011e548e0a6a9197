"""Check that a run is whole and that its estimates follow from its records.

It needs no simulator, and never runs or unpickles anything from the run. The exit status is 0 if
the evidence is intact, even where gates failed, 1 with every cause if it is not, and 2 for another
format. It lists amendments, and each errored or missing episode.

It holds the files against MANIFEST.sha256 and seal.json, each trace against its hash, the records
against the design, and the summary against itself. It computes every cell, estimate and check
again, at every look.

--rerun compares traces and metrics bit for bit. A metric that differs again on a second rerun, as a
wall time does, is skipped and named, unless a gate judged it and `timings` does not list it. A
mismatch is shown with any difference in code, versions or hardware. The run's --simgate-policy and
--simgate-reference are not reused, since they name code and files: give them in PYTEST_ADDOPTS.
"""

from __future__ import annotations

import argparse
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_simgate.errors import SimgateError

if TYPE_CHECKING:
    from pytest_simgate.design.design import Case
    from pytest_simgate.results.record import Record
    from pytest_simgate.results.run_folder import RunFolder
    from pytest_simgate.results.summary import Summary
    from pytest_simgate.results.verify import Verification

LINES_SHOWN = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a run folder, or its archive")
    add("--seal", metavar="SHA256", help="the seal that the run printed when it ended")
    add("--rerun", type=Path, metavar="SUITE", help="also rerun episodes with your copy of SUITE")
    add("--episodes", type=int, default=5, metavar="N", help="how many to rerun (default: 5)")


def run(arguments: argparse.Namespace) -> int:
    from pytest_simgate.digests import file_sha256
    from pytest_simgate.results import archive
    from pytest_simgate.results.seal import SEAL
    from pytest_simgate.results.verify import Verification

    if arguments.episodes < 1:
        raise SimgateError("--episodes must be at least 1")
    with archive.opened(arguments.run) as folder:
        verification = Verification(folder)
        if not (problems := verification.problems):
            seal = file_sha256(folder.path / SEAL)
            if arguments.seal is not None and arguments.seal.lower() != seal:
                problems.append(f"the seal is {seal}, not {arguments.seal}: this is another run")
            elif arguments.rerun:
                problems += _rerun(verification, arguments.rerun, arguments.episodes)
        if problems:
            show([f"NOT VERIFIED: {arguments.run}", *(f"  {each}" for each in problems)])
            return 1
        show(_account(folder, verification))
    checked = ", ".join(f"{kind} {count:,}" for kind, count in verification.checked.items())
    show([f"seal: {seal}", f"VERIFIED: {checked}"])
    return 0


def show(lines: Iterable[str]) -> None:
    """A stranger's run must not write control codes to the terminal."""
    listed = list(lines)
    if len(listed) > LINES_SHOWN:
        listed[LINES_SHOWN:] = [f"  and {len(listed) - LINES_SHOWN:,} more"]
    for line in listed:
        print("".join(each if each.isprintable() else " " for each in line))


def _account(folder: RunFolder, verification: Verification) -> Iterator[str]:
    """What the run says, and what it left out of its estimates."""
    from pytest_simgate.results.describe import notices
    from pytest_simgate.results.run_folder import EARLIER_ERRORS

    summary = verification.summary
    statuses = Counter(gate.status for gate in summary.gates)
    yield "gates: " + (", ".join(f"{n} {status}" for status, n in statuses.items()) or "none")
    yield from (f"verdict of {name}: {verdict}" for name, verdict in summary.verdicts.items())
    yield from notices(summary)
    if missing := sum(cell.missing for cell in summary.cells):
        yield f"excluded: {missing:,} cases that never ran"
    retried = folder.records(EARLIER_ERRORS) if (folder.path / EARLIER_ERRORS).exists() else ()
    for kind, records in (("excluded", verification.records), ("retried", retried)):
        yield from (f"{kind}: {r.case}: {r.error}"[:200] for r in records if r.status != "ok")


def _rerun(verification: Verification, suite: Path, count: int) -> list[str]:
    """Only case names and seeds come from the run: its options could name code to import."""
    from pytest_simgate.design.levels import format_seeds
    from pytest_simgate.plugin.side_run import side_run
    from pytest_simgate.results import provenance

    if not (pool := [record for record in verification.records if record.status == "ok"]):
        return ["there is no finished episode to rerun"]
    chosen, designs = random.sample(pool, min(count, len(pool))), verification.summary.designs
    cases = {record.case for record in chosen}
    cases |= {c._replace(arm=designs[c.experiment].follows.get(c.arm, c.arm)) for c in cases}
    seeds = [f"--simgate-seeds={format_seeds(sorted({case.seed for case in cases}))}"]

    def run_again() -> tuple[dict[Case, Record], Summary]:
        with side_run(suite, seeds if verification.summary.exploratory else [], cases) as again:
            return {record.case: record for record in again.records()}, again.summary()

    repeated, own = run_again()
    timings = {name: design.timings for name, design in own.designs.items()}
    problems, second = [], cache(lambda: run_again()[0])
    for old in chosen:
        new = repeated.get(old.case)
        if new is None or new.status != "ok":
            problems.append(f"{old.case} did not run again: {new.error if new else 'not found'}")
        elif old.trace_sha256 != new.trace_sha256:
            problems.append(f"{old.case} gave another trace when run again")
        else:
            for metric in old.other_metrics(new, ignoring=timings.get(old.experiment, ())):
                # A timing that was not declared as one shows itself by differing once more.
                varies = metric in new.other_metrics(second().get(old.case, new))
                if varies and (old.experiment, metric) not in verification.metrics_judged:
                    verification.checked[f"unchecked wall times or the like ({metric})"] += 1
                    continue
                given, stored = new.metrics.get(metric), old.metrics.get(metric)
                remedy = ". It never repeats: if it is a wall time, list it in `timings`" * varies
                problems.append(
                    f"{old.case} gave {metric} {given} when run again, not {stored}{remedy}"
                )
    verification.checked["episodes rerun bit for bit"] = len(chosen)
    changed = provenance.differences(verification.summary.provenance, own.provenance)
    return problems and [*problems, *(f"which may be because of {each}" for each in changed)]
