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
from pytest_simgate.compare.sheet import ResultsError, listed

_NO_ERROR = {*BLANKS, "0", "false", "f", "no", "n", "ok", "success", "no error", "[]", "{}"}
_RAN = {"ok", "done", "complete", "completed", "finished", "success", "succeeded"}
_BROKEN = re.compile(
    r"(?<![a-z])(err|oom|infra|killed|sigkill|sigsegv)(?![a-z])|error|exception|traceback|crash|abort|"
    r"cancel|skip|invalid|unreachable|connect|harness|server|interrupt|pending|running|"
    r"not.?run"
)
SHOWN_CHARACTERS = 60


def refuse_harness_errors(policy: Policy, options: Options) -> None:
    sheet, excused = policy.sheet, set(map(as_key, options.task_failures))
    is_certain = sheet.marks_errors
    for name in sheet.present([headers.FAILURE_REASON] if is_certain else sheet.columns):
        errors = set(_errors(policy, name, options))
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


def _errors(policy: Policy, name: str, options: Options) -> Iterator[object]:
    """The values of this column that mark an error."""
    sheet, is_outcome = policy.sheet, name == policy.column
    cells = sheet.columns[name]
    if is_outcome and not options.success:
        return  # whatever is not an outcome is refused when the outcomes are read
    if name == "status" and not is_outcome and _reports_on_the_harness(policy):
        yield from (cell for cell in set(cells) if as_key(cell) not in _RAN)
    elif is_outcome or name in headers.STATUS:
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


def _reports_on_the_harness(policy: Policy) -> bool:
    """If a failed episode's status is `ok`, then `failed` or `timeout` is not the robot's."""
    rows = set(zip(policy.sheet.column("status"), policy.sheet.column(policy.column), strict=True))
    return any(as_key(status) in _RAN and as_truth(outcome) is False for status, outcome in rows)


def _number(cell: object) -> float | None:
    readings = (as_number(without_unit(cell)[0], mark) for mark in ".,")
    return next((each for each in readings if each is not None), None)


def _brief(cell: object) -> str:
    return " ".join(as_text(cell).split())[:SHOWN_CHARACTERS]
