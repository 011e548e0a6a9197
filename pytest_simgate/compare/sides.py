"""Finds the baseline's and the candidate's episodes in one or two sources."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pytest_simgate.compare.outcomes import SUCCESS_COLUMNS
from pytest_simgate.compare.pairing import SEED_COLUMNS
from pytest_simgate.compare.read import read
from pytest_simgate.compare.sheet import ResultsError, Sheet, column_name, listed

ARM_COLUMNS = ("arm", "policy", "model", "checkpoint", "variant", "method", "condition")
DEFAULT_ARMS = ("baseline", "candidate")
NEVER_POOLED = ("experiment", "tier", "arm")


class Side(NamedTuple):
    sheet: Sheet
    column: str


def read_sides(
    paths: Sequence[Path],
    *,
    metric: str | None,
    arms: Sequence[str],
    arm_column: str | None,
    where: Sequence[tuple[str, str]],
) -> list[Side]:
    """Baseline, then candidate. Both share one sheet when it has a column per policy."""
    names = [
        *SUCCESS_COLUMNS,
        *SEED_COLUMNS,
        *(arms or DEFAULT_ARMS),
        *([metric] if metric else []),
    ]
    sheets = [read(path, set(map(column_name, names))) for path in paths]
    for header, value in where:
        sheets = [sheet.where(header, value) for sheet in sheets]

    if len(sheets) == 1 and not arm_column and (wide := _column_per_arm(sheets[0], arms, metric)):
        sides = wide
    else:
        if len(sheets) == 1 or arms or arm_column:
            sheets = [_rows_of(sheets[side], side, arms, arm_column) for side in (0, -1)]
        sides = [Side(sheet, metric or _success_column(sheet)) for sheet in sheets]
    for side in sides:
        _refuse_pooling(side.sheet)
    return sides


def _column_per_arm(sheet: Sheet, arms: Sequence[str], metric: str | None) -> list[Side]:
    what = metric or "success"
    for pattern in ("{arm}_{what}", "{what}_{arm}", "{arm}"):
        names = [column_name(pattern.format(arm=arm, what=what)) for arm in arms or DEFAULT_ARMS]
        if all(name in sheet.columns for name in names):
            return [Side(sheet, name) for name in names]
    return []


def _rows_of(sheet: Sheet, side: int, arms: Sequence[str], arm_column: str | None) -> Sheet:
    header = arm_column or sheet.first_of(ARM_COLUMNS)
    if header is None:
        raise ResultsError(
            f"cannot tell the two sides apart in {sheet.source}; its columns: "
            f"{listed(sheet.columns, 30)}. Give a second file, or --arms BASELINE,CANDIDATE "
            "naming two columns, or two values of --arm-column"
        )
    if "" in (keys := sheet.keys(header)):
        raise ResultsError(f"{sheet.place(keys.index(''))}: {header} is empty. Fill it in")
    if not arms and set(keys) != set(DEFAULT_ARMS):
        raise ResultsError(
            f"{header} in {sheet.source} is one of: {listed(dict.fromkeys(keys))}. "
            "Choose two with --arms BASELINE,CANDIDATE"
        )
    arm = (arms or DEFAULT_ARMS)[side]
    return replace(sheet.where(header, arm), source=f"{sheet.source} ({arm})")


def _success_column(sheet: Sheet) -> str:
    for name in SUCCESS_COLUMNS:
        if name in sheet.columns:
            return name
    raise ResultsError(
        f"{sheet.source} has no success column; its columns: {listed(sheet.columns, 30)}. "
        "Name the one to compare with --metric"
    )


def _refuse_pooling(sheet: Sheet) -> None:
    """A run's cells are different questions. Other tools' tasks are the user's to pool."""
    if all(name in sheet.columns for name in NEVER_POOLED):
        for name in NEVER_POOLED:
            if len(levels := sheet.levels(name)) > 1:
                raise ResultsError(
                    f"{sheet.source} holds several {name}s ({listed(levels)}), which are never "
                    f"pooled: choose one with --where {name}={levels[0]}"
                )
