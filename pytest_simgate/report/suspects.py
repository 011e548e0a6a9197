"""The cases behind a gate's numbers: which to show, and where a pair's episodes part."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from pytest_simgate.design.design import Case
from pytest_simgate.errors import SimgateError
from pytest_simgate.report.run import Run
from pytest_simgate.results.describe import metric_text
from pytest_simgate.results.recipe import NO_CHANGE, Column
from pytest_simgate.results.summary import EstimateEntry, ExactCheckEntry, GateEntry
from pytest_simgate.results.traces import Trace, unpack

Shot = tuple[Case, ...]  # one case, or a case beside its baseline


class Suspect(NamedTuple):
    shot: Shot
    why: str


class Flips(NamedTuple):
    """The seeds on which a yes or no went one way between two cells."""

    column: Column
    baseline: Column
    is_gain: bool
    seeds: tuple[int, ...]

    @property
    def direction(self) -> str:
        return "no → yes" if self.is_gain else "yes → no"

    @property
    def shots(self) -> list[Shot]:
        return [(self.column.case(seed), self.baseline.case(seed)) for seed in self.seeds]


def flips(run: Run, estimate: EstimateEntry) -> Iterator[Flips]:
    """Of the estimate's own metric, or of success where that is a number."""
    if run.is_imported and estimate.recipe.operation != "difference":
        return  # its table holds all the tasks together
    for pair in estimate.recipe.pairs:
        options = pair, [replace(each, metric="success") for each in pair]
        for column, baseline in [each for each in options if _are_bools(run, *each)][:1]:
            now, was = run.table.values(column), run.table.values(baseline)
            for is_gain, flipped in ((False, was & ~now), (True, now & ~was)):
                if seeds := tuple(compress(run.table.seeds(column), flipped)):
                    yield Flips(column, baseline, is_gain, seeds)


def _are_bools(run: Run, *columns: Column) -> bool:
    try:
        return all(run.table.values(each).dtype == bool for each in columns)
    except SimgateError:  # not recorded
        return False


def telling_shots(run: Run, estimate: EstimateEntry) -> list[Shot]:
    """The seeds that show an estimate, best first: those that flipped the way that it points."""
    is_gain = (estimate.point or 0) > NO_CHANGE.get(estimate.recipe.operation, 0)
    found = list(flips(run, estimate))
    along, against = (
        [shot for each in found if each.is_gain == way for shot in each.shots]
        for way in (is_gain, not is_gain)
    )
    moved = [each.shot for each in movers(estimate)]
    along.sort(key=lambda shot: shot not in moved)
    shots = [*along[:2], *against[:1], *along, *against, *moved]
    for column, baseline in [] if shots else estimate.recipe.pairs[:1]:
        seed = run.table.seeds(column)[0]
        shots.append((column.case(seed), baseline.case(seed)))
    return list(dict.fromkeys(shots))


def movers(estimate: EstimateEntry) -> Iterator[Suspect]:
    columns = estimate.recipe.columns
    for mover in estimate.movers:
        shot = tuple(dict.fromkeys(column.case(mover.seed) for column in columns))
        values = list(map(metric_text, mover.values))
        if len(shot) == 1:  # a mean, or two metrics of one case
            sides = zip(columns, values, strict=True)
            why = " against ".join(f"{column.metric}: {value}" for column, value in sides)
        else:
            why = f"{columns[0].metric}: {' → '.join(values[::-1])}"
        yield Suspect(shot, why)


def offenders(check: ExactCheckEntry) -> Iterator[Suspect]:
    others = check.recipe.columns[1:]
    for case in (each.case for each in check.cases):
        partners = (other.case(case.seed) for other in others)
        yield Suspect(tuple(dict.fromkeys([case, *partners])), "breaks this check")


def requested(gate: GateEntry) -> Iterator[Suspect]:
    return (Suspect((each.case,), "") for each in gate.films)


def baseline_of(run: Run, case: Case) -> Case | None:
    """What a gate paired the case with, or else the design's first arm or first tier."""
    design, partners = run.designs[case.experiment], []
    for gate in (*run.gates, *run.findings):
        for pair in (pair for estimate in gate.estimates for pair in estimate.recipe.pairs):
            cases = [column.case(case.seed) for column in pair]
            partners += cases * (case in cases)
    partners += [case._replace(arm=design.arms[0]), case._replace(tier=design.tiers[0])]
    return next((each for each in partners if each != case and each in run.records), None)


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
