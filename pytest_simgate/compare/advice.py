"""Suggests columns to pair by, when those tried do not match the episodes up."""

import itertools
from collections.abc import Sequence

from pytest_simgate.compare.cells import Key
from pytest_simgate.compare.headers import OUTCOME
from pytest_simgate.compare.sheet import Sheet

NAMING_WORDS = {"seed", "id", "ix", "idx", "index", "episode", "trial", "task", "suite", "scene"}
QUICK_CHECK_ROWS = 20_000
BRIEF_CHARACTERS = 24  # ids are suggested before descriptions


def pairing_advice(baseline: Sheet, candidate: Sheet, tried: Sequence[str]) -> str:
    """Name the fewest columns that tell episodes apart and agree on both sides."""
    shared = [
        name
        for name in baseline.columns
        if name in candidate.columns
        and name not in (*OUTCOME, *baseline.repeated, *candidate.repeated)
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
