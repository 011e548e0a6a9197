"""CSV and its relatives, as people and spreadsheets save them."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Collection

from pytest_simgate.compare.sheet import ResultsError, Sheet, column_name

DELIMITERS = ",;\t|"
HEADER_WITHIN_ROWS = 50
SUMMARY_LABELS = {"total", "totals", "sum", "mean", "average", "avg", "overall"}


def read_delimited(source: str, text: str, expected: Collection[str]) -> Sheet:
    """The header is the first row of the table's width that names an `expected` column."""
    delimiter = max(DELIMITERS, key=lambda each: _fit(_opening(text, each), expected))
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    header = _header(_opening(text, delimiter), expected)
    width = len(header)
    # Appending by column keeps a million rows from each being a list the collector must visit.
    columns: list[list[str]] = [[] for _ in header]
    places = []
    try:
        for row in itertools.dropwhile(lambda row: row != header, reader):
            filled = "".join(row).strip()
            if not filled or row == header or row[0].startswith("# "):
                continue
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise ResultsError(
                        f"{source}, line {reader.line_num}: {len(row)} cells under {width} "
                        f"headers. Put quotes around any value that contains {delimiter!r}"
                    )
                row = (row + [""] * width)[:width]
            for column, cell in zip(columns, row, strict=True):
                column.append(cell)
            places.append(reader.line_num)
    except csv.Error as error:
        raise ResultsError(f"{source}, line {reader.line_num}: not valid CSV: {error}") from None
    while places and _is_summary([column[-1] for column in columns]):
        places.pop()
        for column in columns:
            column.pop()
    names = [column_name(cell) for cell in header]
    repeated = frozenset(name for name, count in Counter(names).items() if count > 1)
    named = {name: cells for name, cells in zip(names, columns, strict=True) if name}
    return Sheet(source, named, places, "line", repeated)


def _opening(text: str, delimiter: str) -> list[list[str]]:
    start = io.StringIO(text[: csv.field_size_limit() - 1], newline="")
    rows = csv.reader(start, delimiter=delimiter, skipinitialspace=True)
    return list(itertools.islice((row for row in rows if _filled(row)), HEADER_WITHIN_ROWS))


def _fit(rows: list[list[str]], expected: Collection[str]) -> tuple[bool, int, int]:
    header = _header(rows, expected)
    regular_rows = sum(len(row) == len(header) > 1 for row in rows)
    return _names_any(header, expected), regular_rows, len(header)


def _header(rows: list[list[str]], expected: Collection[str]) -> list[str]:
    width = Counter(map(_filled, reversed(rows))).most_common(1)[0][0] if rows else 0
    wide = [row for row in rows if _filled(row) >= width]
    return next((row for row in wide + rows if _names_any(row, expected)), wide[0] if wide else [])


def _names_any(row: list[str], expected: Collection[str]) -> bool:
    return any(column_name(cell) in expected for cell in row)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_summary(row: list[str]) -> bool:
    return column_name(next(cell for cell in row if cell.strip())) in SUMMARY_LABELS
