"""The cases behind a gate's numbers: which to show, and where a pair's episodes part."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pytest_simgate.design.design import Case
from pytest_simgate.report.run import Run, metric_text
from pytest_simgate.results.summary import EstimateEntry, ExactCheckEntry, GateEntry
from pytest_simgate.results.traces import Trace, unpack

Shot = tuple[Case, ...]  # one case, or a case beside its baseline


class Suspect(NamedTuple):
    shot: Shot
    why: str


def movers(estimate: EstimateEntry) -> Iterator[Suspect]:
    columns = estimate.recipe.columns
    for mover in estimate.movers:
        shot = tuple(dict.fromkeys(column.case(mover.seed) for column in columns))
        sides = list(zip(columns, map(metric_text, mover.values), strict=True))
        if len(shot) == 1:  # a mean, or two metrics of one case
            why = " against ".join(f"{column.metric}: {value}" for column, value in sides)
        else:
            values = " against ".join(f"{value} in {column.cell}" for column, value in sides)
            why = f"{columns[0].metric}: {values}"
        yield Suspect(shot, why)


def offenders(check: ExactCheckEntry) -> Iterator[Suspect]:
    others = check.recipe.columns[1:]
    for case in (each.case for each in check.cases):
        partners = (other.case(case.seed) for other in others)
        yield Suspect(tuple(dict.fromkeys([case, *partners])), "breaks this check")


def requested(gate: GateEntry) -> Iterator[Suspect]:
    return (Suspect((each.case,), "") for each in gate.films)


def load_trace(run: Run, case: Case) -> Trace:
    return unpack(run.folder.trace_path(run.records[case]).read_bytes())


def first_divergent_tick(one: Trace, other: Trace) -> int | None:
    """The first row at which the states differ or one trace has ended. Row 0 is the reset."""
    states = one["states"], other["states"]
    if states[0].shape[1:] != states[1].shape[1:]:
        return 0
    ticks = min(map(len, states))
    first, second = (each[:ticks].reshape(ticks, -1) for each in states)
    differs = np.flatnonzero((first != second).any(axis=1))
    if differs.size:
        return int(differs[0])
    return None if len(states[0]) == len(states[1]) else ticks


def divergence_text(run: Run, shot: Shot) -> str:
    if len(shot) != 2 or not all(map(run.trace_sha256, shot)):
        return ""
    tick = first_divergent_tick(*(load_trace(run, case) for case in shot))
    return "the states never diverge" if tick is None else f"first diverge at tick {tick}"
