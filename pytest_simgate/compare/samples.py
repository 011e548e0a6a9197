"""From files to what the statistics take: for each task, each policy's outcome at each start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.compare.counts import unfolded
from pytest_simgate.compare.harness_errors import refuse_harness_errors
from pytest_simgate.compare.headers import TRACE
from pytest_simgate.compare.numbering import Numbers, first_rows, joined, numbered, repeats
from pytest_simgate.compare.options import NONE, Options
from pytest_simgate.compare.outcomes import read_outcomes
from pytest_simgate.compare.pairing import Pairs, pair
from pytest_simgate.compare.policies import Policy, read_policies, refuse_mixtures
from pytest_simgate.compare.sheet import ResultsError, Sheet
from pytest_simgate.compare.starts import start_columns, start_numbers
from pytest_simgate.compare.tasks import Tasks, find_tasks
from pytest_simgate.results.pairing import thinned


@dataclass(frozen=True)
class TaskSample:
    """One value for each distinct start, which is the mean of the rows that repeat it.

    Successes are bools, or shares from 0 to 1 throughout if the repeats of any start disagree.
    """

    name: str  # empty where the files have no tasks
    values: list[NDArray]  # for each policy; if paired, aligned and in ascending order of key
    clusters: NDArray | None = None  # of the pairs, numbered across all tasks
    seeds: NDArray | None = None  # the pairs' keys, equal wherever tasks share one


@dataclass(frozen=True)
class Samples:
    policies: list[Policy]
    tasks: list[TaskSample]
    paired_by: str | None
    successes: bool
    unit: str
    notes: list[str]  # how the files were read, where that shapes the answer
    pair_names: Callable[[], list[str]]  # in the order of `pooled`; only a report needs them

    def pooled(self, policy: int) -> NDArray:
        return np.concatenate([task.values[policy] for task in self.tasks])

    @property
    def clusters(self) -> NDArray | None:
        labels = [task.clusters for task in self.tasks if task.clusters is not None]
        return np.concatenate(labels) if labels else None


def read_samples(paths: Sequence[Path], options: Options) -> Samples:
    policies, left_out = read_policies(paths, options)
    for policy in policies:
        refuse_harness_errors(policy, options)
    counted = unfolded(policies, options)
    policies = [trials or policy for trials, policy in zip(counted, policies, strict=True)]
    sheets = [policy.sheet for policy in policies]
    outcomes = read_outcomes(policies, options)
    tasks = find_tasks(sheets, options.task_column)
    for sheet, numbers in zip(sheets, tasks.numbers, strict=True):
        refuse_mixtures(sheet, numbers.tolist(), options)
    pairs = pair(sheets, tasks, options, has_counts=any(counted))
    if options.cluster_by and not pairs:
        raise ResultsError("--cluster-by needs paired episodes: give --pair-by as well")

    starts, repeats_note = _distinct_starts(sheets, tasks, pairs, options)
    successes = outcomes.values[0].dtype == bool
    means = [
        np.bincount(own, values) / np.bincount(own)
        for own, values in zip(starts, outcomes.values, strict=True)
    ]
    if successes and all(np.isin(each, (0, 1)).all() for each in means):
        means = [each.astype(bool) for each in means]
    rows = [first_rows(each) for each in starts]
    if (
        repeats_note
        and all(TRACE in sheet.columns for sheet in sheets)
        and not options.start_column
    ):
        kept = [
            _as_often_as_drawn(
                np.bincount(starts[n]), tasks.numbers[n][rows[n]], means if pairs else [means[n]]
            )
            for n in range(len(sheets))
        ]
        means, rows = (
            [each[own] for each, own in zip(lists, kept, strict=True)] for lists in (means, rows)
        )

    def across_tasks(columns: Sequence[str]) -> NDArray:
        return numbered(sheets[:1], [columns], [np.zeros_like(starts[0])], "Fill it in")[0][rows[0]]

    clusters = across_tasks(options.cluster_by) if options.cluster_by else None
    seeds = across_tasks(pairs.columns) if pairs and pairs.columns and tasks.names[1:] else None
    notes = [
        left_out,
        outcomes.note,
        repeats_note,
        "" if pairs else _why_unpaired(sheets, any(counted), options),
    ]
    return Samples(
        policies,
        _by_task(tasks, rows, means, clusters, seeds),
        pairs.by if pairs else None,
        successes,
        outcomes.unit,
        list(filter(None, notes)),
        lambda: _pair_names(sheets[0], tasks, pairs, rows[0]) if pairs else [],
    )


def _as_often_as_drawn(counts: NDArray, tasks: NDArray, values: list[NDArray]) -> NDArray:
    """A run's repeats were drawn by its simulator, so they keep their weight, as in its gates."""
    order = np.lexsort([*values, tasks])
    by_task = np.split(order, np.flatnonzero(np.diff(tasks[order])) + 1)
    return np.concatenate([thinned(np.repeat(each, counts[each]), len(each)) for each in by_task])


def _distinct_starts(
    sheets: Sequence[Sheet], tasks: Tasks, pairs: Pairs | None, options: Options
) -> tuple[Numbers, str]:
    """Numbers each row's start from 0, task by task, and says if any is repeated."""
    sides = list(zip(sheets, tasks.numbers, strict=True))
    columns = [start_columns(sheet, task, options) for sheet, task in sides]
    known = {
        side: start_numbers(sheet, task, columns[side])
        for side, (sheet, task) in enumerate(sides)
        if columns[side]
    }
    if not pairs:
        starts = [
            known.get(n, joined(task, np.arange(len(task)))) for n, (_, task) in enumerate(sides)
        ]
    else:
        starts = pairs.numbers
        of_pairs = [own[first_rows(starts[side])] for side, own in known.items()]
        # A pair shares its start, so the side that shows the fewest speaks for all.
        if of_pairs and repeats(merged := min(of_pairs, key=np.max)):
            starts = [merged[each] for each in starts]
    for sheet, names, own in zip(sheets, columns, starts, strict=True):
        if repeats(own):
            count = int(own.max()) + 1
            return starts, (
                f"The {len(own):,} rows of {sheet.source} repeat {count:,} start{'s' * (count > 1)}"
                f" ({','.join(names) or 'as paired'}), and each start counts once. If other "
                "columns tell starts apart, give --start-column."
            )
    return starts, ""


def _by_task(
    tasks: Tasks,
    rows: list[NDArray],
    values: list[NDArray],
    clusters: NDArray | None,
    seeds: NDArray | None,
) -> list[TaskSample]:
    sizes = [np.bincount(task[own]) for task, own in zip(tasks.numbers, rows, strict=True)]
    # Where each task was run once, the tasks are the episodes.
    if len(tasks.names) > 1 and not any(map(repeats, tasks.numbers)):
        return [TaskSample("", values, clusters)]
    cuts = [np.cumsum(each)[:-1] for each in sizes]
    parts = zip(*map(np.split, values, cuts), strict=True)
    labels = (
        [None] * len(tasks.names) if each is None else np.split(each, cuts[0])
        for each in (clusters, seeds)
    )
    return [
        TaskSample(name, list(part), *own)
        for name, part, *own in zip(tasks.names, parts, *labels, strict=True)
    ]


def _pair_names(sheet: Sheet, tasks: Tasks, pairs: Pairs, rows: NDArray) -> list[str]:
    """By key, or else by place in the baseline's file."""
    if not pairs.columns:
        return [f"at {sheet.place_kind} {sheet.places[row]}" for row in rows]
    keys = sheet.labels(pairs.columns, rows)
    return list(map(tasks.qualified, keys, tasks.numbers[0][rows]))


def _why_unpaired(sheets: Sequence[Sheet], has_counts: bool, options: Options) -> str:
    if list(options.pair_by) == NONE:
        return "Unpaired, as asked."
    if has_counts:
        return "Unpaired: counts do not say which trials go together."
    if all(sheet.episode_key for sheet in sheets):
        return "Unpaired: the runs have different seeds."
    return (
        "Unpaired: no seeds match the episodes up. If both sides ran the same starts in the "
        "same order, give --pair-by position."
    )
