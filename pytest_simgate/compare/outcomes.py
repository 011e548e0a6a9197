"""Each policy's outcome column as an array of successes or of numbers."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.compare import headers
from pytest_simgate.compare.cells import (
    BLANKS,
    Key,
    as_key,
    as_number,
    as_text,
    as_truth,
    each_read,
    without_unit,
)
from pytest_simgate.compare.options import Options
from pytest_simgate.compare.policies import Policy
from pytest_simgate.compare.sheet import ResultsError, Sheet, listed


class Outcomes(NamedTuple):
    values: list[NDArray]  # for each policy, all bool or all float. No row is ever dropped
    unit: str = ""
    note: str = ""


def read_outcomes(policies: Sequence[Policy], options: Options) -> Outcomes:
    if options.success:
        return _from_codes(policies, options.success)
    truths = [each_read(as_truth, each.sheet.column(each.column)) for each in policies]
    if not any(None in each for each in truths):
        return Outcomes(list(map(np.array, truths)))
    values, units = [], []
    for policy, read in zip(policies, truths, strict=True):
        sheet, name = policy.sheet, policy.column
        is_worded = read[0] is not None and as_number(sheet.column(name)[0], ".") is None
        if None in read and (is_worded or not options.metric):
            raise _unreadable(sheet, name, read.index(None), "true or false")
        numbers, unit = (read, "") if is_worded else _numbers(policy, options.decimal)
        values.append(np.array(numbers, float))
        units.append(unit)
    # A bare number is taken to share the others' unit, except that 0.8 may well be 80%.
    if len(named := set(units) - {""}) > 1 or set(units) == {"%", ""}:
        stated = (
            f"{p.sheet.source} in {u or 'no unit'}" for p, u in zip(policies, units, strict=True)
        )
        raise ResultsError(f"{policies[0].column} is not in one unit: {listed(stated)}. Convert it")
    return Outcomes(values, "".join(named))


def _from_codes(policies: Sequence[Policy], success: Sequence[str]) -> Outcomes:
    wanted, values = set(map(as_key, success)), []
    spelling: dict[Key, str] = {}
    failures: Counter[Key] = Counter()
    for policy in policies:
        sheet, name = policy.sheet, policy.column
        keys, levels = sheet.keys(name), sheet.levels(name)
        if blanks := BLANKS & levels.keys():
            raise _no_result(sheet, name, min(map(keys.index, blanks)))
        values.append(np.array([key in wanted for key in keys]))
        failures.update(key for key in keys if key not in wanted)
        spelling |= levels
    if not wanted & spelling.keys():
        raise ResultsError(
            f"{name} is never {listed(success)}; it is one of: {listed(spelling.values())}. "
            "Name the codes that mean success with --success"
        )
    counted = listed(f"{spelling[key]} ({n})" for key, n in failures.most_common())
    return Outcomes(values, note=f"Counted as failures: {counted}.")


def _numbers(policy: Policy, decimal: str | None) -> tuple[list[float | None], str]:
    sheet, name = policy.sheet, policy.column
    cells, units = sheet.column(name), sheet.units.get(name, set())
    numbers = [as_number(cell, decimal or ".") for cell in cells]
    if None in numbers:
        cells, written = zip(*each_read(without_unit, cells), strict=True)
        numbers = [as_number(cell, decimal or ".") for cell in cells]
    else:
        written = ("",)
    if decimal is None and any(isinstance(cell, str) and "," in cell for cell in cells):
        other = [as_number(cell, ",") for cell in cells]
        if None not in numbers and None not in other:
            row = next(row for row, cell in enumerate(cells) if "," in str(cell))
            raise ResultsError(
                f"{sheet.place(row)}: {name} {cells[row]!r} may be {numbers[row]:g} or "
                f"{other[row]:g}. Give the decimal mark: --decimal . or --decimal ,"
            )
        numbers = min(numbers, other, key=lambda reading: reading.count(None))
    if None in numbers:
        raise _unreadable(sheet, name, numbers.index(None), "a finite number")
    found = {*units, *written} - {""}
    is_partly_percent = not units and found == {"%"} and "" in written
    if len(found) > 1 or is_partly_percent:
        mixed = listed([*sorted(found), *["none"] * is_partly_percent])
        raise ResultsError(f"{sheet.source}: {name} mixes units ({mixed}). Convert it to one")
    return numbers, "".join(found)


def _no_result(sheet: Sheet, name: str, row: int) -> ResultsError:
    cell = as_text(sheet.column(name)[row])
    return ResultsError(
        f"{sheet.place(row)}: {name} is {repr(cell) if cell else 'empty'}. An episode without a "
        "result is not a failure: rerun it, or remove it from both sides"
    )


def _unreadable(sheet: Sheet, name: str, row: int, expected: str) -> ResultsError:
    cell = sheet.column(name)[row]
    if as_key(cell) in BLANKS:
        return _no_result(sheet, name, row)
    if isinstance(cell, date):
        remedy = "A spreadsheet turns 7/10 into a date: keep successes and trials in two columns"
    elif name in (*headers.SUCCESS_COUNT, *headers.SUCCESS_RATE):
        remedy = "If each row sums up several trials, add a trials column"
    elif as_number(without_unit(cell)[0], ".") is not None:
        remedy = f"To compare numbers, give --metric {name}; for counts, add a trials column"
    elif any(as_number(each, ".") is not None for each in sheet.column(name)):
        remedy = "Correct it"
    else:
        codes = listed(sheet.levels(name).values(), 6)
        remedy = f"Correct it, or if these are codes ({codes}), name the good ones with --success"
    return ResultsError(
        f"{sheet.place(row)}: {name} is {as_text(cell)!r}, not {expected}. {remedy}"
    )
