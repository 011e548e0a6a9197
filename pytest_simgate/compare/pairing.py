"""Which episodes of different policies go together, within each task."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_simgate.compare import headers, starts
from pytest_simgate.compare.advice import pairing_advice
from pytest_simgate.compare.numbering import Numbers, first_rows, numbered, repeats, rows_alone
from pytest_simgate.compare.options import NONE, Options
from pytest_simgate.compare.sheet import ResultsError, Sheet, listed
from pytest_simgate.compare.tasks import Tasks

ROWS_NAMED = 5


class Pairs(NamedTuple):
    by: str
    numbers: Numbers  # of each row's pair, in ascending order of task and key
    columns: Sequence[str] = ()  # the first sheet's that hold the key


def pair(
    sheets: Sequence[Sheet], tasks: Tasks, options: Options, *, has_counts: bool
) -> Pairs | None:
    """None to compare unpaired."""
    pair_by = list(options.pair_by)
    stated = [starts.stated_starts(sheet, options) for sheet in sheets]
    if pair_by == NONE:
        return None
    if has_counts:
        if _named(pair_by) - _named([*tasks.columns, *stated[0]]):
            raise ResultsError("counts do not say which trials go together: leave out --pair-by")
        pair_by = []
    if pair_by == ["position"]:
        pairs = _by_position(sheets, tasks, "position")
    elif columns := [pair_by] * len(sheets) if pair_by else _default_columns(sheets, stated):
        # Where the key is the start itself, a repeat is another trial of that start.
        may_repeat = bool(stated[0]) and _named(stated[0]) <= _named(columns[0])
        pairs = _by_key(sheets, tasks, columns, may_repeat=may_repeat)
    elif all(sheet.places is sheets[0].places for sheet in sheets):  # a column for each policy
        pairs = _by_position(sheets, tasks, "row")
    else:
        return None
    if all(stated) and len(set(map(len, stated))) == 1:
        _refuse_other_starts(sheets, tasks, pairs, stated)
    return pairs


def _named(columns: Sequence[str]) -> set[str]:
    return set(map(headers.column_name, columns))


def _default_columns(sheets: Sequence[Sheet], stated: list[list[str]]) -> list[list[str]]:
    if all(sheet.episode_key for sheet in sheets):
        seeds = [frozenset(sheet.columns.get(headers.RUN_SEED, ())) for sheet in sheets]
        return [[str(sheet.episode_key)] for sheet in sheets] if len(set(seeds)) == 1 else []
    for columns in ([sheet.present(headers.SEED)[:1] for sheet in sheets], stated):
        if all(columns) and len(set(map(len, columns))) == 1:
            return columns
    return []


def _by_position(sheets: Sequence[Sheet], tasks: Tasks, by: str) -> Pairs:
    sizes = [np.bincount(each) for each in tasks.numbers]
    for sheet, size in zip(sheets, sizes, strict=True):
        for task in np.flatnonzero(size != sizes[0])[:1]:
            episodes = tasks.qualified(f"{sizes[0][task]:,} episodes", task)
            raise ResultsError(
                f"cannot pair by position: {sheets[0].source} has {episodes} "
                f"and {sheet.source} has {size[task]:,}. Use --pair-by none"
            )
    return Pairs(by, [np.argsort(np.argsort(each, kind="stable")) for each in tasks.numbers])


def _by_key(
    sheets: Sequence[Sheet], tasks: Tasks, columns: list[list[str]], *, may_repeat: bool
) -> Pairs:
    by = ",".join(columns[0])
    numbers = numbered(sheets, columns, tasks.numbers, "Fill it in, or use --pair-by")
    for sheet, names, own in zip(sheets, columns, numbers, strict=True):
        if repeats(own) and not may_repeat:
            rows = np.flatnonzero(np.bincount(own)[own] > 1)
            times = Counter(sheet.labels(names, rows))
            raise ResultsError(
                f"{sheet.source} repeats {by}: "
                f"{listed((f'{key} ({n} times)' for key, n in times.items()), ROWS_NAMED)}. "
                f"{pairing_advice(sheets[0], sheets[1], names)}"
            )
    sides = zip(sheets, columns, tasks.numbers, rows_alone(numbers), strict=True)
    alone = [
        f"only in {sheet.source}: "
        + listed(map(tasks.qualified, sheet.labels(names, rows), task[rows]), ROWS_NAMED)
        for sheet, names, task, rows in sides
        if len(rows)
    ]
    if alone:
        raise ResultsError(
            f"{by} does not match; {'; '.join(alone)}. "
            f"Rerun the missing episodes. {pairing_advice(sheets[0], sheets[1], columns[0])}"
        )
    return Pairs(by, numbers, columns[0])


def _refuse_other_starts(
    sheets: Sequence[Sheet], tasks: Tasks, pairs: Pairs, stated: list[list[str]]
) -> None:
    numbers = numbered(sheets, stated, tasks.numbers, starts.REMEDY)
    rows = [first_rows(each) for each in pairs.numbers]
    for side in range(1, len(sheets)):
        differing = np.flatnonzero(numbers[side][rows[side]] != numbers[0][rows[0]])
        if len(differing):
            example = " and ".join(
                f"{sheets[n].labels(stated[n], [row])[0]} at {sheets[n].place(row)}"
                for n, row in ((0, rows[0][differing[0]]), (side, rows[side][differing[0]]))
            )
            name = ",".join(stated[0])
            raise ResultsError(
                f"{name} differs within {len(differing):,} of the {len(rows[0]):,} pairs by "
                f"{pairs.by}: it is {example}. Use --pair-by {name} or --pair-by none, or "
                "--start-column none if it does not name the start"
            )
