"""Which rows began from the same start, and so are one piece of evidence."""

import re
from collections.abc import Sequence

from numpy.typing import NDArray

from pytest_simgate.compare import headers
from pytest_simgate.compare.headers import column_name
from pytest_simgate.compare.numbering import numbered, repeats
from pytest_simgate.compare.options import NONE, Options
from pytest_simgate.compare.sheet import Sheet

REMEDY = "Fill it in, or use --start-column"
_CLOCK = re.compile(r"\d:\d\d|^\d{10}(\.|$)")


def stated_starts(sheet: Sheet, options: Options) -> list[str]:
    """The columns that name the start itself."""
    if options.start_column:
        return [] if list(options.start_column) == NONE else list(options.start_column)
    found = sheet.present(headers.START)
    return [name for name in found if not _CLOCK.search(str(sheet.column(name)[0]))]


def start_columns(sheet: Sheet, tasks: NDArray, options: Options) -> list[str]:
    """The stated ones, or else the best that the sheet has. With none, every row is a new start."""
    if (stated := stated_starts(sheet, options)) or options.start_column:
        return stated
    if trace := _filled(sheet, [headers.TRACE]):
        return trace
    seed, episode, trial = (
        _filled(sheet, names)[:1] for names in (headers.SEED, headers.EPISODE, headers.TRIAL)
    )
    keys = [column_name(name) for name in options.pair_by if name not in ("none", "position")]
    things = [name for name in keys if _names_a_thing(sheet, name)]
    if seed:
        seeds = start_numbers(sheet, tasks, seed)
        if not repeats(seeds):
            return seed
        # One seed may drive a whole run, whose episodes are then numbered afresh for each seed.
        is_constant = seeds.max() == tasks.max()
        if episode and (is_constant or repeats(start_numbers(sheet, tasks, episode))):
            return seed + episode + things
        if not (is_constant and (trial or keys)):
            return seed + things
    if episode:
        return episode + things
    if trial and repeats(start_numbers(sheet, tasks, trial)):
        # Trials are often numbered afresh for each day or object, so all else must agree too.
        outcomes = {*headers.OUTCOME, column_name(options.metric), *sheet.repeated}
        return _filled(sheet, [name for name in sheet.columns if name not in outcomes])
    return []


def _names_a_thing(sheet: Sheet, name: str) -> bool:
    """A scene or an object, as opposed to a counter of repeats."""
    if name in (*headers.SEED, *headers.EPISODE, *headers.TRIAL, *headers.REPEAT):
        return False
    return name.endswith("_id") or any(type(key) is str for key in sheet.levels(name))


def start_numbers(sheet: Sheet, tasks: NDArray, columns: Sequence[str]) -> NDArray:
    return numbered([sheet], [columns], [tasks], REMEDY)[0]


def _filled(sheet: Sheet, names: Sequence[str]) -> list[str]:
    return [name for name in sheet.present(names) if "" not in sheet.keys(name)]
