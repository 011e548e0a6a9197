"""A column as an array of successes or of numbers."""

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.compare.cells import as_number, as_truth
from pytest_simgate.compare.sheet import ResultsError, Sheet

SUCCESS_COLUMNS = ("success", "is_success", "successes", "succeeded", "successful", "solved")


def outcomes(sheet: Sheet, header: str, *, numbers_allowed: bool, decimal: str | None) -> NDArray:
    """Bools where every cell is a yes or a no, else floats. No row is ever dropped."""
    cells = sheet.column(header)
    truths = []
    for cell in cells:
        if (truth := as_truth(cell)) is None:
            break
        truths.append(truth)
    else:
        return np.array(truths)
    if not numbers_allowed or (truths and as_number(cells[0], ".") is None):
        raise _unreadable(sheet, header, len(truths), "true or false")

    numbers = [as_number(cell, decimal or ".") for cell in cells]
    if decimal is None and any(isinstance(cell, str) and "," in cell for cell in cells):
        other = [as_number(cell, ",") for cell in cells]
        if None not in numbers and None not in other:
            row = next(row for row, cell in enumerate(cells) if "," in str(cell))
            raise ResultsError(
                f"{sheet.place(row)}: {header} {cells[row]!r} may be {numbers[row]:g} or "
                f"{other[row]:g}. Give the decimal mark: --decimal . or --decimal ,"
            )
        numbers = min(numbers, other, key=lambda reading: reading.count(None))
    if None in numbers:
        raise _unreadable(sheet, header, numbers.index(None), "a finite number")
    return np.array(numbers)


def _unreadable(sheet: Sheet, header: str, row: int, expected: str) -> ResultsError:
    cell = sheet.column(header)[row]
    if cell is None or not str(cell).strip():
        return ResultsError(
            f"{sheet.place(row)}: {header} is empty. An episode without a result is not a "
            "failure: rerun it, or remove it from both sides"
        )
    is_number = as_number(cell, ".") is not None
    remedy = f"To compare numbers, give --metric {header}" if is_number else "Correct it"
    return ResultsError(f"{sheet.place(row)}: {header} is {cell!r}, not {expected}. {remedy}")
