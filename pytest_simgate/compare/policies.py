"""Finds the named policies in one or more sources. No two are ever pooled."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_simgate.compare import headers
from pytest_simgate.compare.cells import as_key, has_ratios
from pytest_simgate.compare.headers import column_name
from pytest_simgate.compare.options import Options
from pytest_simgate.compare.read import read
from pytest_simgate.compare.sheet import ResultsError, Sheet, listed
from pytest_simgate.compare.workbook import refuse_unlike_sheets

DEFAULT_ARMS = ("baseline", "candidate")
MAX_POLICIES = 200
FEWEST_OF_A_CHECKPOINT = 10  # episodes
NEVER_POOLED = ("experiment", "tier")


@dataclass(frozen=True)
class Policy:
    name: str
    sheet: Sheet
    column: str  # holds its outcomes


def read_policies(paths: Sequence[Path], options: Options) -> tuple[list[Policy], str]:
    """Baseline, then candidate, or else three or more; and a note on any that were left out."""
    names = [*headers.OUTCOME, *headers.SEED, *(options.arms or DEFAULT_ARMS), options.metric or ""]
    sheets = [read(path, set(map(column_name, names)) - {""}) for path in paths]
    for header, value in options.where:
        sheets = [sheet.where(header, value) for sheet in sheets]

    left_out = ""
    if len(sheets) == 1 and not options.arm_column and (wide := _column_each(sheets[0], options)):
        found = wide
    elif options.arms:
        columns = [_column_holding(sheet, options) for sheet in sheets]
        found = [_chosen(paths, sheets, columns, options.arms, n) for n in range(len(options.arms))]
        left_out = _left_out(sheets, columns, options.arms)
    else:
        found = _all(paths, sheets, options)
    uses = Counter(name for name, _ in found)
    policies = [_policy(n if uses[n] == 1 else sheet.source, sheet, options) for n, sheet in found]
    return policies, left_out


def _left_out(sheets: list[Sheet], columns: list[str | None], arms: Sequence[str]) -> str:
    """A mistyped name would otherwise take its rows away unseen."""
    chosen = set(map(as_key, arms))
    others = {
        name: None
        for sheet, header in zip(sheets, columns, strict=True)
        for key, name in (sheet.levels(header) if header else {}).items()
        if key not in chosen
    }
    return f"Left out: the rows of {listed(others)}." if others else ""


def _column_each(sheet: Sheet, options: Options) -> list[tuple[str, Sheet]]:
    """Each policy sees `act_success`, `success_act` or plain `act` as its `success`."""
    outcomes = [column_name(options.metric)] if options.metric else headers.OUTCOME
    found = []
    for name in options.arms or DEFAULT_ARMS:
        arm = column_name(name)
        own = {c.removeprefix(f"{arm}_"): c for c in sheet.columns if c.startswith(f"{arm}_")}
        own |= {c.removesuffix(f"_{arm}"): c for c in sheet.columns if c.endswith(f"_{arm}")}
        if not own.keys() & outcomes:
            if arm not in sheet.columns:
                return []
            own[column_name(options.metric or "success")] = arm
        shared = {c: cells for c, cells in sheet.columns.items() if c not in outcomes}
        view = replace(
            sheet,
            source=f"{sheet.source} ({name})",
            columns=shared | {plain: sheet.column(header) for plain, header in own.items()},
            units={**sheet.units, **{c: sheet.units.get(own[c], set()) for c in own}},
        )
        found.append((name, view))
    return found


def _chosen(
    paths: Sequence[Path],
    sheets: list[Sheet],
    columns: list[str | None],
    arms: Sequence[str],
    index: int,
) -> tuple[str, Sheet]:
    """A value of a policy column, or a file. Of several, the file in the name's own position."""
    name = arms[index]
    holders = [
        at
        for at, (path, sheet, header) in enumerate(zip(paths, sheets, columns, strict=True))
        if (as_key(name) in sheet.levels(header) if header else name in (path.stem, str(path)))
    ]
    if len(sheets) == len(arms) and index in holders:
        holders = [index]
    if len(holders) > 1:
        files = listed(paths[at] for at in holders)
        raise ResultsError(f"{name!r} is in several files ({files}): give one file for each name")
    if not holders:
        known = "; ".join(map(_contents, sheets))
        raise ResultsError(
            f"no policy is named {name!r}: {known}. Name a file, a column, or a value of "
            "--arm-column; --baseline and --candidate take names that have commas"
        )
    sheet, header = sheets[holders[0]], columns[holders[0]]
    return name, _rows_of(sheet, header, name) if header else sheet


def _column_holding(sheet: Sheet, options: Options) -> str | None:
    """The column that has most of the chosen names. One of unknown meaning must have them all."""
    if options.arm_column:
        return options.arm_column
    wanted = set(map(as_key, options.arms))
    held = {c: len(wanted & sheet.levels(c).keys()) for c in sheet.present(headers.POLICY)}
    if any(held.values()):
        return max(held, key=held.__getitem__)
    others = [c for c in sheet.columns if c not in sheet.repeated and wanted <= {*sheet.levels(c)}]
    return others[0] if len(others) == 1 else None


def _all(paths: Sequence[Path], sheets: list[Sheet], options: Options) -> list[tuple[str, Sheet]]:
    """Two files are a policy each, and `refuse_mixtures` holds them to it."""
    found = []
    for path, sheet in zip(paths, sheets, strict=True):
        _refuse_pooled_cells(sheet)
        header = options.arm_column or _varying(sheet, options)
        if not header or (len(sheets) == 2 and not options.arm_column):
            found.append((path.stem, sheet))
            continue
        names = list(sheet.levels(header).values())
        if len(names) > MAX_POLICIES:
            raise ResultsError(
                f"{header} in {sheet.source} has {len(names):,} values, and at most "
                f"{MAX_POLICIES} policies are compared: choose with --arms or --arm-column"
            )
        found += [(name, _rows_of(sheet, header, name)) for name in names]
    if len(sheets) == 1 and len(found) < 3:
        if {as_key(name) for name, _ in found} != set(DEFAULT_ARMS):
            raise ResultsError(
                f"cannot tell the baseline from the candidate: {_contents(sheets[0], header)}. "
                "Choose two with --arms BASELINE,CANDIDATE, or give a second file"
            )
        found.sort(key=lambda each: each[0].casefold())
    return found


def _varying(sheet: Sheet, options: Options) -> str | None:
    """The first policy column with several values that the user has given no other part."""
    names = (name for name in sheet.present(headers.POLICY) if name not in options.named_columns)
    return next((name for name in names if len(sheet.levels(name)) > 1), None)


def _contents(sheet: Sheet, header: str | None = None) -> str:
    if header := header or _varying(sheet, Options()):
        return f"{header} in {sheet.source} is one of: {listed(sheet.levels(header).values())}"
    return f"{sheet.source} has the columns {listed(sheet.columns, 30)}"


def _rows_of(sheet: Sheet, header: str, name: str) -> Sheet:
    if header != headers.SHEET:
        refuse_unlike_sheets(sheet)
    sheet.filled_keys(header)
    return replace(sheet.where(header, name), source=f"{sheet.source} ({name})")


def _policy(name: str, sheet: Sheet, options: Options) -> Policy:
    _refuse_pooled_cells(sheet)
    refuse_unlike_sheets(sheet)
    outcomes = sheet.present(headers.OUTCOME) + [c for c in headers.OUTCOME if c in sheet.columns]
    if options.metric or outcomes:
        return Policy(name, sheet, column_name(options.metric or outcomes[0]))
    tasks = [c for c, cells in sheet.columns.items() if has_ratios(cells)]
    if not tasks:
        raise ResultsError(
            f"{sheet.source} has no success column; its columns: {listed(sheet.columns, 30)}. "
            "Name the one to compare with --metric"
        )
    return Policy(name, _row_per_task(sheet, tasks), "success")


def _row_per_task(sheet: Sheet, tasks: list[str]) -> Sheet:
    """From a column for each task, with cells such as `7/10`."""
    rest = {name: cells for name, cells in sheet.columns.items() if name not in tasks}
    parts = {}
    for task in tasks:
        own = {"task": [task] * len(sheet), "success": sheet.column(task)}
        parts[task] = replace(sheet, columns=rest | own)
    return Sheet.stacked(sheet.source, parts)


def _refuse_pooled_cells(sheet: Sheet) -> None:
    """A run's experiments and tiers are different questions."""
    if all(name in sheet.columns for name in (*NEVER_POOLED, "arm")):
        for name in NEVER_POOLED:
            if len(levels := list(sheet.levels(name).values())) > 1:
                raise ResultsError(
                    f"{sheet.source} holds several {name}s ({listed(levels)}), which are never "
                    f"pooled: choose one with --where {name}={levels[0]}"
                )


def _are_checkpoints(sheet: Sheet, name: str) -> bool:
    """A few values with equally many episodes each are hardly the episodes' lengths."""
    sizes = set(Counter(sheet.keys(name)).values()) if sheet.present([name]) else set()
    return len(sizes) == 1 and min(sizes) >= FEWEST_OF_A_CHECKPOINT


def refuse_mixtures(sheet: Sheet, tasks: Sequence[int], options: Options) -> None:
    """A checkpoint may differ from task to task. Within a task, that is several policies."""
    for name in sheet.present([*headers.POLICY, *["step"] * _are_checkpoints(sheet, "step")]):
        levels = list(sheet.levels(name).values())
        if len(levels) == 1 or name in options.named_columns - {"arm"}:
            continue
        is_per_task = len(set(zip(tasks, sheet.keys(name), strict=True))) == len(set(tasks))
        if not is_per_task:
            choice = shlex.quote(f"{name}={levels[0]}")
            raise ResultsError(
                f"{sheet.source} holds several values of {name} ({listed(levels)}), which are "
                f"never pooled. Choose a policy with --where {choice} or --arms. If they are "
                f"tasks, add {name} to --task-column"
            )
