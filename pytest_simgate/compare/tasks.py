"""Which task each episode belongs to. Every policy must have run every task."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_simgate.compare import headers
from pytest_simgate.compare.numbering import Numbers, first_rows, numbered, rows_alone
from pytest_simgate.compare.options import NONE
from pytest_simgate.compare.sheet import ResultsError, Sheet, listed

_KINDS = (*headers.TASK_GROUP, *headers.TASK)


class Tasks(NamedTuple):
    names: list[str]  # one empty name where the files have no tasks
    numbers: Numbers  # of each row's task
    columns: Sequence[str] = ()  # the first sheet's

    def qualified(self, text: str, task: int) -> str:
        return f"{text} of {self.names[task]}" if len(self.names) > 1 else text


def find_tasks(sheets: Sequence[Sheet], task_column: Sequence[str]) -> Tasks:
    unnamed = [np.zeros(len(sheet), np.int64) for sheet in sheets]
    columns = [task_column] * len(sheets) if task_column else _columns(sheets)
    if list(task_column) == NONE or not columns[0]:
        return Tasks([""], unnamed)
    numbers = numbered(sheets, columns, unnamed, "Fill it in, or use --task-column")
    sides = zip(sheets, columns, rows_alone(numbers), strict=True)
    alone = [
        f"only in {sheet.source}: {listed(sheet.labels(names, rows), 5)}"
        for sheet, names, rows in sides
        if len(rows)
    ]
    if alone:
        raise ResultsError(
            f"the tasks ({'/'.join(columns[0])}) do not match; {'; '.join(alone)}. Run the missing "
            "tasks, or remove them from every side. If another column names the task, give "
            "--task-column"
        )
    return Tasks(sheets[0].labels(columns[0], first_rows(numbers[0])), numbers, columns[0])


def _columns(sheets: Sequence[Sheet]) -> Sequence[Sequence[str]]:
    """Equally many for each sheet, and enough to tell its own tasks apart."""
    own = [_own_columns(sheet) for sheet in sheets]
    shared = [name for name in own[0] if all(name in each for each in own)]
    for choice in ([shared] * len(sheets), own, [names[-1:] for names in own]):
        sides = zip(sheets, choice, own, strict=True)
        is_alike = all(choice) and len(set(map(len, choice))) == 1
        if is_alike and all(a == b or _count(each, a) == _count(each, b) for each, a, b in sides):
            return choice
    if all(_count(sheet, names) <= 1 for sheet, names in zip(sheets, own, strict=True)):
        return [[] for _ in sheets]
    named = (f"{s.source} by {'/'.join(n) or 'nothing'}" for s, n in zip(sheets, own, strict=True))
    raise ResultsError(
        f"cannot tell whether the same tasks were run, as they are named in {listed(named)}. "
        "Give every file the same task column, and name it with --task-column"
    )


def _own_columns(sheet: Sheet) -> list[str]:
    stand_in = [] if sheet.present(headers.TASK) else sheet.present(headers.TASK_STAND_IN)[:1]
    return sheet.present(_KINDS) + stand_in


def _count(sheet: Sheet, names: Sequence[str]) -> int:
    return len(set(zip(*map(sheet.keys, names), strict=True)))
