"""Render a recorded case as a video, beside the case that it was compared with.

If the run had no `film`, it takes one that the suite now declares, or else the episode's task with
no feeds. A task that cannot be drawn gets a plot of its states. A renderer gate's sides are drawn
by the commits that it tested. This imports the suite, so replay only runs that you trust.
"""

from __future__ import annotations

import argparse
import difflib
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
    add("--mp4", action="store_true", help="write MP4, which Safari plays, in place of WebM")
    add(
        "-o", "--output", type=Path, metavar="FILE", help=".mp4 or .webm (default: the case's name)"
    )


def run(arguments: argparse.Namespace) -> int:
    from pytest_simgate.report.film import video
    from pytest_simgate.report.film_source import compared_trees
    from pytest_simgate.report.run import Run
    from pytest_simgate.report.suspects import baseline_of, divergence_text
    from pytest_simgate.report.videos import SUFFIXES, has_traces
    from pytest_simgate.results.archive import opened
    from pytest_simgate.results.commands import rerun_command

    with opened(arguments.run) as folder:
        loaded = Run(folder)
        shot: tuple[Case, ...] = (case := _named(loaded, arguments.case),)
        if arguments.beside and not arguments.alone:
            shot += (_named(loaded, arguments.beside),)
        elif not arguments.alone and (other := baseline_of(loaded, case)):
            shot += (other,) * has_traces(loaded, (other,))
        names = " beside ".join(map(str, shot))
        if not has_traces(loaded, shot):
            raise DesignError(f"cannot film {names}: a case needs a trace (record.trace)")
        name = f"{case.experiment}-{case.label}.{'mp4' if arguments.mp4 else 'webm'}"
        output = arguments.output or Path(name.replace("/", "-"))
        if output.suffix not in SUFFIXES or folder.path.resolve() in output.resolve().parents:
            raise SimgateError(
                f"cannot write {output}: give --output a .mp4 or .webm file outside the run, "
                "which is sealed"
            )
        with compared_trees(loaded):
            output.write_bytes(video(loaded, shot, output.suffix))
        print(", ".join(filter(None, [names, divergence_text(loaded, shot)])))
        rerun = rerun_command(case, loaded.summary.rerun, loaded.designs, str(arguments.run))
        print(f"Rerun: {rerun}")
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
