"""Render a recorded case as a video, beside the case that it was compared with.

This imports the `film` function that the run names, so replay only runs that you trust.
"""

from __future__ import annotations

import argparse
import difflib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_simgate.errors import DesignError, SimgateError

if TYPE_CHECKING:
    from pytest_simgate.design.design import Case
    from pytest_simgate.report.run import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a run folder, or its archive")
    add("case", metavar="CASE", help="such as grip/slippery-candidate-seed5, or its pytest id")
    add("beside", nargs="?", metavar="BESIDE", help="another case (default: its baseline)")
    add("--alone", action="store_true", help="show no other case")
    add("-o", "--output", type=Path, metavar="FILE.webm", help="default: the case's name, here")


def run(arguments: argparse.Namespace) -> int:
    from pytest_simgate.report.film import video
    from pytest_simgate.report.run import Run
    from pytest_simgate.report.suspects import divergence_text
    from pytest_simgate.report.videos import can_film, suite_folders
    from pytest_simgate.results.archive import opened
    from pytest_simgate.results.describe import rerun_command

    with opened(arguments.run) as folder:
        loaded = Run(folder)
        case = _named(loaded, arguments.case)
        other = _named(loaded, arguments.beside) if arguments.beside else _baseline(loaded, case)
        shot = (case, other) if other and not arguments.alone else (case,)
        if not can_film(loaded, shot):
            raise DesignError(
                f"cannot film {' beside '.join(map(str, shot))}: a case needs a trace "
                "(record.trace) and its experiment film='module:callable'"
            )
        output = arguments.output or Path(f"{case.experiment}-{case.label}.webm".replace("/", "-"))
        if output.suffix != ".webm" or folder.path.resolve() in output.resolve().parents:
            raise SimgateError(
                f"cannot write {output}: give --output a .webm file outside the run, "
                "which is sealed"
            )
        sys.path += [str(Path.cwd()), *suite_folders(loaded)]
        output.write_bytes(video(loaded, shot))
        print(
            ", ".join(
                filter(None, [" beside ".join(map(str, shot)), divergence_text(loaded, shot)])
            )
        )
        print(f"Rerun: {rerun_command(case, loaded.summary.rerun, loaded.designs)}")
    print(f"Video: {output}")
    return 0


def _named(loaded: Run, name: str) -> Case:
    prefixes = loaded.summary.rerun.case_ids
    found = [
        case
        for case in loaded.records
        if name in (str(case), case.label, f"{prefixes[case.experiment]}{case.label}]")
    ]
    if len(found) == 1:
        return found[0]
    seed = name.rstrip("]").rpartition("seed")[2]
    names = [str(case) for case in loaded.records if str(case.seed) == seed]
    names = names or [str(case) for case in loaded.records][:100]
    close = list(map(str, found)) or difflib.get_close_matches(name, names, 4, cutoff=0)
    fault = "several cases are" if found else "no case of this run is"
    raise DesignError(f"{fault} named {name!r}: try {', '.join(close) or 'another run'}")


def _baseline(loaded: Run, case: Case) -> Case | None:
    """What a gate paired the case with, or else the design's first arm or first tier."""
    design, partners = loaded.designs[case.experiment], []
    for gate in (*loaded.gates, *loaded.findings):
        for estimate in gate.estimates:
            cases = [column.case(case.seed) for column in estimate.recipe.columns]
            if estimate.recipe.operation in ("difference", "ratio") and case in cases:
                partners += cases
    partners += [case._replace(arm=design.arms[0]), case._replace(tier=design.tiers[0])]
    return next((each for each in partners if each != case and loaded.trace_sha256(each)), None)
