"""CSV and its relatives."""

import csv
import io
from collections.abc import Collection

from pytest_simgate.compare.grid import Row, find_header, names_any, opening, read_grid
from pytest_simgate.compare.sheet import ResultsError, Sheet

DELIMITERS = ",;\t|"


def read_delimited(source: str, text: str, expected: Collection[str]) -> Sheet:
    delimiter = max(DELIMITERS, key=lambda each: _fit(_opening(text, each), expected))
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    header = find_header(_opening(text, delimiter), expected)
    try:
        return read_grid(source, ((reader.line_num, row) for row in reader), header, "line")
    except csv.Error as error:
        raise ResultsError(f"{source}, line {reader.line_num}: not valid CSV: {error}") from None


def _opening(text: str, delimiter: str) -> list[Row]:
    start = io.StringIO(text[: csv.field_size_limit() - 1], newline="")
    return opening(csv.reader(start, delimiter=delimiter, skipinitialspace=True))


def _fit(rows: list[Row], expected: Collection[str]) -> tuple[bool, int, int]:
    header = find_header(rows, expected)
    regular_rows = sum(len(row) == len(header) > 1 for row in rows)
    return names_any(header, expected), regular_rows, len(header)
