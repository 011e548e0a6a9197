"""Rows where the harness broke. Counted as failures, they would flatter the other side."""

import re
import shlex
from collections.abc import Iterator

from pytest_simgate.compare import headers
from pytest_simgate.compare.cells import (
    BLANKS,
    as_key,
    as_number,
    as_text,
    as_truth,
    without_unit,
)
from pytest_simgate.compare.options import Options
from pytest_simgate.compare.policies import Policy
from pytest_simgate.compare.sheet import ResultsError, Sheet, listed

_NO_ERROR = {*BLANKS, "0", "false", "f", "no", "n", "ok", "success", "no error", "[]", "{}"}
_BROKEN = re.compile(
    r"(?<![a-z])(err|oom|infra|sig[a-z]{3,4})(?![a-z])|error|exception|traceback|crash|abort|"
    r"cancel|skip|kill|invalid|unreachable|connect|harness|server|interrupt|pending|running|"
    r"not.?run"
)
SHOWN_CHARACTERS = 60


def refuse_harness_errors(policy: Policy, options: Options) -> None:
    sheet, excused = policy.sheet, set(map(as_key, options.task_failures))
    for name in sheet.present(sheet.columns):
        errors = set(_errors(sheet, name, name == policy.column, options))
        is_certain = name == headers.HARNESS_ERROR
        if not is_certain:
            if name in map(headers.column_name, options.task_failures):
                continue
            errors = {cell for cell in errors if as_key(cell) not in excused}
        if errors:
            rows = [row for row, cell in enumerate(sheet.columns[name]) if cell in errors]
            reasons = {_brief(sheet.columns[name][row]): None for row in rows}
            otherwise = (
                ". If these are the robot's own failures, list them in --task-failures, "
                f"or give --task-failures {shlex.quote(name)} for the whole column"
            )
            raise ResultsError(
                f"{sheet.place(rows[0])}: {len(rows):,} of {len(sheet):,} rows are harness errors "
                f"({name}: {listed(reasons, 5)}). An error is not a failure of the task: rerun "
                f"them, or remove those episodes from both sides{'' if is_certain else otherwise}"
            )


def _errors(sheet: Sheet, name: str, is_outcome: bool, options: Options) -> Iterator[object]:
    """The values of this column that mark an error."""
    cells = sheet.columns[name]
    if is_outcome and not options.success:
        return  # whatever is not an outcome is refused when the outcomes are read
    if is_outcome or name in headers.STATUS:
        yield from (cell for cell in set(cells) if _BROKEN.search(as_text(cell).casefold()))
    elif name in headers.VALID:
        yield from (cell for cell in set(cells) if as_truth(cell) is False)
    elif name in headers.ERROR or name.endswith(("_error", "_exception")):
        numbers = {cell: _number(cell) for cell in set(cells)}
        # `error` is also what people call a distance from the target.
        is_measured = (
            name not in headers.ERROR
            or bool(sheet.units.get(name))
            or any(n is not None and (n % 1 or without_unit(c)[1]) for c, n in numbers.items())
        )
        for cell, number in numbers.items():
            if str(as_key(cell)) not in _NO_ERROR and (number is None or not is_measured):
                yield cell


def _number(cell: object) -> float | None:
    readings = (as_number(without_unit(cell)[0], mark) for mark in ".,")
    return next((each for each in readings if each is not None), None)


def _brief(cell: object) -> str:
    return " ".join(as_text(cell).split())[:SHOWN_CHARACTERS]
