"""Which episode of the candidate goes with which of the baseline."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pytest_simgate.compare.cells import Key
from pytest_simgate.compare.outcomes import SUCCESS_COLUMNS
from pytest_simgate.compare.sheet import ResultsError, Sheet, listed

SEED_COLUMNS = ("seed", "seeds", "env_seed", "episode_seed", "eval_seed")
NAMING_WORDS = {"seed", "id", "ix", "idx", "index", "episode", "trial", "task", "suite", "scene"}
QUICK_CHECK_ROWS = 20_000
BRIEF_CHARACTERS = 24  # ids are suggested before descriptions


class Pairs(NamedTuple):
    by: str
    baseline_rows: Sequence[int]
    candidate_rows: Sequence[int]


def pair(baseline: Sheet, candidate: Sheet, pair_by: Sequence[str]) -> Pairs | None:
    """Matching rows in ascending order of their key, or None to compare unpaired."""
    if list(pair_by) == ["none"]:
        return None
    if list(pair_by) == ["position"]:
        if len(baseline) != len(candidate):
            raise ResultsError(
                f"cannot pair by position: {baseline.source} has {len(baseline):,} episodes and "
                f"{candidate.source} has {len(candidate):,}. Use --pair-by none"
            )
        return Pairs("position", range(len(baseline)), range(len(candidate)))
    sheets = baseline, candidate
    columns = [list(pair_by), list(pair_by)]
    if not pair_by:
        columns = [[name] for sheet in sheets if (name := sheet.first_of(SEED_COLUMNS))]
        if len(columns) < 2:
            return None
    by = ",".join(columns[0])
    rows = []
    for sheet, names in zip(sheets, columns, strict=True):
        keys = _keys(sheet, names)
        rows.append(dict(zip(keys, itertools.count())))
        if len(rows[-1]) < len(keys):
            repeats = (f"{_shown(key)} ({n} times)" for key, n in Counter(keys).items() if n > 1)
            raise ResultsError(
                f"{sheet.source} repeats {by}: {listed(repeats, 5)}. {_advice(*sheets, names)}"
            )
    if rows[0].keys() != rows[1].keys():
        alone = [
            f"only in {sheet.source}: {listed(map(_shown, missing), 5)}"
            for sheet, mine, theirs in zip(sheets, rows, rows[::-1], strict=True)
            if (missing := [key for key in mine if key not in theirs])
        ]
        raise ResultsError(
            f"{by} does not match; {'; '.join(alone)}. "
            f"Rerun the missing episodes. {_advice(*sheets, columns[0])}"
        )
    try:
        order = sorted(rows[0])
    except TypeError:  # numbers and text in one column
        order = sorted(rows[0], key=str)
    return Pairs(by, [rows[0][key] for key in order], [rows[1][key] for key in order])


def _keys(sheet: Sheet, names: Sequence[str]) -> list[tuple[Key, ...]]:
    columns = [sheet.keys(name) for name in names]
    for name, keys in zip(names, columns, strict=True):
        if "" in keys:
            raise ResultsError(
                f"{sheet.place(keys.index(''))}: {name} is empty. Fill it in, or use --pair-by"
            )
    return list(zip(*columns, strict=True))


def _shown(key: tuple[Key, ...]) -> str:
    return "/".join(map(str, key))


def _advice(baseline: Sheet, candidate: Sheet, tried: Sequence[str]) -> str:
    """Name the fewest columns that tell episodes apart and agree on both sides."""
    shared = [
        name
        for name in baseline.columns
        if name in candidate.columns
        and name not in (*SUCCESS_COLUMNS, *baseline.repeated, *candidate.repeated)
        # A measurement can be unique by chance, but it does not name an episode.
        and (NAMING_WORDS & set(name.split("_")) or not _is_numeric(baseline, name))
    ][:8]
    keys = [{name: sheet.keys(name) for name in shared} for sheet in (baseline, candidate)]
    shared.sort(key=lambda name: name not in tried)
    brief = [name for name in shared if len(str(keys[0][name][0])) <= BRIEF_CHARACTERS]
    for pool, size in itertools.product((brief, shared), range(1, 5)):
        for names in itertools.combinations(pool, size):
            if _identifies(keys, names):
                return f"These columns would do: --pair-by {','.join(names)}"
    return "Name the columns that identify an episode with --pair-by, or use --pair-by none"


def _identifies(keys: list[dict[str, list[Key]]], names: Sequence[str]) -> bool:
    opening = list(zip(*(keys[0][name][:QUICK_CHECK_ROWS] for name in names), strict=True))
    if len(set(opening)) < len(opening):
        return False
    sides = [list(zip(*(side[name] for name in names), strict=True)) for side in keys]
    distinct = set(sides[0])
    return len(distinct) == len(sides[0]) == len(sides[1]) and distinct == set(sides[1])


def _is_numeric(sheet: Sheet, name: str) -> bool:
    return str(sheet.column(name)[0]).strip().lstrip("+-")[:1].isdigit()
