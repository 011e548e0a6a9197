"""Excel workbooks: the table on each visible sheet."""

import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from pytest_simgate.compare import headers
from pytest_simgate.compare.grid import Row, find_header, names_any, opening, read_grid
from pytest_simgate.compare.limits import check_size
from pytest_simgate.compare.sheet import ResultsError, Sheet, listed


def read_workbook(path: Path, expected: Collection[str]) -> Sheet:
    """Where some sheets have an `expected` column, the others are notes."""
    try:
        with zipfile.ZipFile(path) as packed:
            check_size(path, size_bytes=sum(member.file_size for member in packed.infolist()))
        with CalamineWorkbook.from_path(path) as book:
            grids = {
                each.name: _rows(path, book.get_sheet_by_name(each.name))
                for each in book.sheets_metadata
                if each.visible == SheetVisibleEnum.Visible
            }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ResultsError(
            f"cannot read {path} ({error}): copy its table to a new .xlsx with no password"
        ) from None
    found = {name: find_header(opening(rows), expected) for name, rows in grids.items()}
    tables = [name for name in grids if names_any(found[name], expected)]
    sheets = {}
    for name in tables or grids:
        sheet = read_grid(str(path), enumerate(grids[name], start=1), found[name], "row")
        columns = {headers.SHEET: [name] * len(sheet), **sheet.columns}
        sheets[name] = replace(sheet, columns=columns)
    return Sheet.stacked(str(path), sheets)


def refuse_unlike_sheets(stack: Sheet) -> None:
    """Such as trials beside a summary of them, whose rows must not be read as more trials."""
    names = list(stack.levels(headers.SHEET).values()) if stack.present([headers.SHEET]) else []
    if len(names) < 2:
        return
    telling = [*headers.OUTCOME, *headers.POLICY, *headers.TASK, *headers.SEED, *headers.TRIAL]
    if len({tuple(stack.where(headers.SHEET, name).present(telling)) for name in names}) > 1:
        raise ResultsError(
            f"the sheets of {stack.source} ({listed(names)}) have different columns: choose one "
            "with --where sheet=NAME, or give --arm-column sheet if each is a policy"
        )


def _rows(path: Path, sheet: CalamineSheet) -> list[Row]:
    """A cell that is merged down several rows belongs to each."""
    last_row, last_column = sheet.end or (0, 0)
    check_size(path, cells=(last_row + 1) * (last_column + 1))
    rows: list[Row] = [
        [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row]
        if row.count("") < len(row)
        else []
        for row in sheet.to_python(skip_empty_area=False)
    ]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        merged = rows[top : bottom + 1]
        if left == right <= last_column and merged and merged[0]:
            for row in filter(None, merged):
                row[left] = merged[0][left]
    return rows
