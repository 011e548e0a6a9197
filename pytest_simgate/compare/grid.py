"""The table within rows of cells, as people and spreadsheets lay it out."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from pytest_simgate.compare.cells import BLANKS, as_number, as_ratio, as_text, as_truth
from pytest_simgate.compare.headers import (
    EPISODE,
    IDENTITY,
    SEED,
    SUMMARY_LABELS,
    TRIAL,
    column_name,
    split_unit,
)
from pytest_simgate.compare.sheet import ResultsError, Sheet

HEADER_WITHIN_ROWS = 50
Row = list[Any]
_UNIT = re.compile(
    r"[(\[].{1,12}[)\]]|[%°#]|units?:?|(?:[mµunck]?(?:s|m|g|n|nm|j|w|hz|rad)|secs?|seconds|min|"
    r"minutes|h|deg|degrees|px|steps|ticks|count|bool|int|float|str|text|id)(?:/s[2²]?)?|"
    r"0/1|1/0|y/n|yes/no|true/false",
    re.IGNORECASE,
)


def opening(rows: Iterable[Row]) -> list[Row]:
    return list(itertools.islice(filter(_filled, rows), HEADER_WITHIN_ROWS))


def find_header(rows: list[Row], expected: Collection[str]) -> Row:
    """The first row of the table's width that names an `expected` column."""
    width = Counter(map(_filled, reversed(rows))).most_common(1)[0][0] if rows else 0
    rows = [row for row in rows if not any(map(as_ratio, row))]  # `act,7/10` is data
    wide = [row for row in rows if _filled(row) >= width]
    return next((row for row in wide + rows if names_any(row, expected)), wide[0] if wide else [])


def names_any(row: Row, expected: Collection[str]) -> bool:
    return any(column_name(cell) in expected or split_unit(cell)[0] in expected for cell in row)


def read_grid(source: str, rows: Iterable[tuple[int, Row]], header: Row, kind: str) -> Sheet:
    """The numbered rows below `header`, less those that are not data."""
    width = len(header)
    # Appending by column keeps a million rows from each being a list the collector must visit.
    columns: list[list[Any]] = [[] for _ in header]
    places = []
    for place, row in itertools.dropwhile(lambda each: each[1] != header, rows):
        first = str(row[0]).strip() if row else ""
        if not (first or _filled(row)) or row == header or _is_comment(first, row):
            continue
        if len(row) != width:
            if _filled(row[width:]):
                raise ResultsError(
                    f"{source}, {kind} {place}: {len(row)} cells under {width} headers. "
                    "Put quotes around any value that contains the separator"
                )
            row = (row + [""] * width)[:width]
        for column, cell in zip(columns, row, strict=True):
            column.append(cell)
        places.append(place)
    while places and _ends_in_summary(header, columns):
        for cells in (places, *columns):
            cells.pop()
    units = [""] * width
    if len(places) > 1 and _starts_with_units(header, columns):
        units = [as_text(column.pop(0)).strip("()[]") for column in columns]
        places.pop(0)
    return _named(source, header, units, columns, places, kind)


def _named(
    source: str, header: Row, units: list[str], columns: list[Row], places: list[int], kind: str
) -> Sheet:
    """A column headed `time (s)` answers to `time` as well, unless another could."""
    names, bare = [column_name(cell) for cell in header], [split_unit(cell) for cell in header]
    claims = Counter(name for name, _ in bare)
    named, declared = {}, {}
    for name, (alias, bracketed), unit, cells in zip(names, bare, units, columns, strict=True):
        for each in filter(None, [name, alias] if claims[alias] == 1 else [name]):
            named[each], declared[each] = cells, {unit, bracketed} - BLANKS
    repeated = frozenset(name for name, count in Counter(names).items() if count > 1)
    return Sheet(source, named, places, kind, repeated, declared)


def _filled(row: Sequence[Any]) -> int:
    return sum(bool(as_text(cell)) for cell in row)


def _is_comment(first: str, row: Row) -> bool:
    """`# 3,yes` is a numbered trial."""
    return first.startswith("# ") and not (first[2:].isdecimal() and _filled(row) > 1)


def _ends_in_summary(header: Row, columns: list[Row]) -> bool:
    first, last = ([column[row] for column in columns] for row in (0, -1))
    at = next(at for at, cell in enumerate(last) if as_text(cell))
    if column_name(last[at]) not in SUMMARY_LABELS:
        return False
    # Several whole rows with that label are a task or a policy of that name.
    is_whole = column_name(header[at]) in IDENTITY and _filled(last) >= _filled(first)
    return not (is_whole and columns[at].count(last[at]) > 1)


def _starts_with_units(header: Row, columns: list[Row]) -> bool:
    """Nothing but units, one of them above a number, since `S` and `N` are outcomes too."""
    tops = [(as_text(column[0]), column[1]) for column in columns]
    tops = [(top, below) for top, below in tops if top.casefold() not in BLANKS]
    if not tops:  # only dashes, where an episode would at least have its name
        return names_any(header, {*IDENTITY, *SEED, *EPISODE, *TRIAL})
    return all(_UNIT.fullmatch(top) for top, _ in tops) and any(
        any(as_number(below, mark) is not None for mark in ".,")
        and None in (as_truth(top), as_truth(below))
        for top, below in tops
    )
