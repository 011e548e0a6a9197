"""Finds the baseline's and the candidate's episodes in one or two sources."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pytest_simgate.results.external.outcomes import SUCCESS_COLUMNS
from pytest_simgate.results.external.pairing import SEED_COLUMNS
from pytest_simgate.results.external.read import read
from pytest_simgate.results.external.table import ResultsError, Table, column_name, listed

ARM_COLUMNS = ("arm", "policy", "model", "checkpoint", "variant", "method", "condition")
DEFAULT_ARMS = ("baseline", "candidate")
NEVER_POOLED = ("experiment", "tier", "arm")


class Side(NamedTuple):
    table: Table
    column: str


def read_sides(
    paths: Sequence[Path],
    *,
    metric: str | None,
    arms: Sequence[str],
    arm_column: str | None,
    where: Sequence[tuple[str, str]],
) -> list[Side]:
    """Baseline, then candidate. Both share one table when it has a column per policy."""
    names = [
        *SUCCESS_COLUMNS,
        *SEED_COLUMNS,
        *(arms or DEFAULT_ARMS),
        *([metric] if metric else []),
    ]
    tables = [read(path, set(map(column_name, names))) for path in paths]
    for header, value in where:
        tables = [table.where(header, value) for table in tables]

    if len(tables) == 1 and not arm_column and (wide := _column_per_arm(tables[0], arms, metric)):
        sides = wide
    else:
        if len(tables) == 1 or arms or arm_column:
            tables = [_rows_of(tables[side], side, arms, arm_column) for side in (0, -1)]
        sides = [Side(table, metric or _success_column(table)) for table in tables]
    for side in sides:
        _refuse_pooling(side.table)
    return sides


def _column_per_arm(table: Table, arms: Sequence[str], metric: str | None) -> list[Side]:
    what = metric or "success"
    for pattern in ("{arm}_{what}", "{what}_{arm}", "{arm}"):
        names = [column_name(pattern.format(arm=arm, what=what)) for arm in arms or DEFAULT_ARMS]
        if all(name in table.columns for name in names):
            return [Side(table, name) for name in names]
    return []


def _rows_of(table: Table, side: int, arms: Sequence[str], arm_column: str | None) -> Table:
    header = arm_column or table.first_of(ARM_COLUMNS)
    if header is None:
        raise ResultsError(
            f"cannot tell the two sides apart in {table.source}; its columns: "
            f"{listed(table.columns, 30)}. Give a second file, or --arms BASELINE,CANDIDATE "
            "naming two columns, or two values of --arm-column"
        )
    if "" in (keys := table.keys(header)):
        raise ResultsError(f"{table.place(keys.index(''))}: {header} is empty. Fill it in")
    if not arms and set(keys) != set(DEFAULT_ARMS):
        raise ResultsError(
            f"{header} in {table.source} is one of: {listed(dict.fromkeys(keys))}. "
            "Choose two with --arms BASELINE,CANDIDATE"
        )
    arm = (arms or DEFAULT_ARMS)[side]
    return replace(table.where(header, arm), source=f"{table.source} ({arm})")


def _success_column(table: Table) -> str:
    for name in SUCCESS_COLUMNS:
        if name in table.columns:
            return name
    raise ResultsError(
        f"{table.source} has no success column; its columns: {listed(table.columns, 30)}. "
        "Name the one to compare with --metric"
    )


def _refuse_pooling(table: Table) -> None:
    """A run's cells are different questions. Other tools' tasks are the user's to pool."""
    if all(name in table.columns for name in NEVER_POOLED):
        for name in NEVER_POOLED:
            if len(levels := table.levels(name)) > 1:
                raise ResultsError(
                    f"{table.source} holds several {name}s ({listed(levels)}), which are never "
                    f"pooled: choose one with --where {name}={levels[0]}"
                )
