"""Tables of counts, such as 7 successes in 10 trials, unfolded into a row for each trial."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pytest_simgate.compare import headers
from pytest_simgate.compare.cells import (
    as_number,
    as_ratio,
    as_text,
    as_truth,
    has_ratios,
    without_unit,
)
from pytest_simgate.compare.headers import column_name
from pytest_simgate.compare.limits import MAX_COUNTED_TRIALS
from pytest_simgate.compare.options import Options
from pytest_simgate.compare.policies import Policy
from pytest_simgate.compare.sheet import ResultsError, Sheet

Count = tuple[int, int]  # successes, trials
_OUT_OF = re.compile(r"(?:out of|of|/|n\s*=)\s*(\d{1,12})(?: trials)?", re.IGNORECASE)
_GROUPED = re.compile(r"[.,]\d{3}$")
_NAME_ONE_EPISODE = (*headers.SEED, *headers.EPISODE, *headers.TRIAL)


def unfolded(policies: Sequence[Policy], options: Options) -> list[Policy | None]:
    """None for each whose rows are not counts."""
    name = policies[0].column
    pairs_rates = options.metric and options.pair_by and name in headers.SUCCESS_RATE
    if options.success or pairs_rates:
        return [None] * len(policies)
    any_above_one = any(
        type(key) is int and key > 1
        for each in policies
        if each.column in headers.OUTCOME
        for key in each.sheet.levels(each.column)
    )
    counts = [_counts(each.sheet, each.column, any_above_one) for each in policies]
    return [_unfolded(p, c, options) if c else None for p, c in zip(policies, counts, strict=True)]


def _unfolded(policy: Policy, counts: list[Count], options: Options) -> Policy:
    sheet = policy.sheet
    for row, (successes, trials) in enumerate(counts):
        if successes > trials or not trials:
            raise ResultsError(
                f"{sheet.place(row)}: {successes} successes in {trials} trials. Correct it, or "
                "remove from both sides what was not run"
            )
    rows = _without_totals(sheet, counts)
    if sum(counts[row][1] for row in rows) > MAX_COUNTED_TRIALS:
        raise ResultsError(
            f"{sheet.source} counts over {MAX_COUNTED_TRIALS:,} trials: check its counts, or "
            "choose fewer rows with --where"
        )
    # A seed beside a count names a batch of trials, and not a start.
    dropped = set(_NAME_ONE_EPISODE) - set(map(column_name, options.start_column))
    kept = {name: cells for name, cells in sheet.columns.items() if name not in dropped}
    trial_rows = [row for row in rows for _ in range(counts[row][1])]
    each_trial = replace(sheet, columns=kept).take(trial_rows)
    outcomes = [trial < counts[row][0] for row in rows for trial in range(counts[row][1])]
    columns = {**each_trial.columns, policy.column: outcomes}
    return replace(policy, sheet=replace(each_trial, columns=columns, units={}))


def _counts(sheet: Sheet, name: str, any_above_one: bool) -> list[Count] | None:
    cells = sheet.column(name)
    if has_ratios(cells):
        ratios = list(map(as_ratio, cells))
        if None in ratios:
            raise _not_a("count such as 7/10", sheet, name, ratios.index(None))
        return list(filter(None, ratios))
    if name not in headers.OUTCOME:
        return None
    units = {*sheet.units.get(name, ()), without_unit(cells[0])[1]}
    if out_of := next(filter(None, map(_OUT_OF.fullmatch, units)), None):
        return [(successes, int(out_of[1])) for successes in _whole(sheet, name)]
    # `trials` says more than `n` or `total` does.
    totals_named = sorted(filter(headers.TRIAL_COUNT.fullmatch, sheet.columns), key=_vagueness)
    trials, failures = sheet.first_of(totals_named), sheet.first_of(headers.FAILURE_COUNT)
    if name in headers.SUCCESS_RATE or "%" in units:
        return _from_rates(sheet, name, trials) if trials else None
    if not (partner := trials or failures) or _is_row_per_episode(
        sheet, name, partner, any_above_one
    ):
        return None
    successes = _whole(sheet, name)
    totals = [_whole(sheet, trials)] if trials else []
    if failures:
        totals.append([a + b for a, b in zip(successes, _whole(sheet, failures), strict=True)])
    for row, (stated, added) in enumerate(zip(totals[0], totals[-1], strict=True)):
        if stated != added:
            raise ResultsError(
                f"{sheet.place(row)}: {name} and {failures} add up to {added}, but {trials} is "
                f"{stated}. A trial without a result is not a failure: correct the counts"
            )
    return list(zip(successes, totals[0], strict=True))


def _vagueness(name: str) -> int:
    words = "trial", "episode", "rollout", ""
    return next(rank for rank, word in enumerate(words) if word in name)


def _is_row_per_episode(sheet: Sheet, name: str, partner: str, any_above_one: bool) -> bool:
    """Counts of 0 and 1 look like outcomes, and `attempts` may be a robot's within one episode."""
    levels = sheet.levels(name)
    if not all(type(key) is int for key in levels):
        return any(type(key) is str and as_truth(key) is not None for key in levels)
    if any_above_one:
        return False
    numbers = sheet.keys(partner)
    is_numbering = any(numbers == list(range(n, n + len(numbers))) for n in (0, 1))
    if is_numbering and len(numbers) > 1:
        return True
    if name in headers.SUCCESS_COUNT and set(numbers) != {1}:
        return False
    ids = (*headers.EPISODE, *headers.TRIAL) if "trial" in partner else _NAME_ONE_EPISODE
    if set(numbers) == {1} or sheet.first_of(ids):
        return True
    raise ResultsError(
        f"{sheet.source}: {name} is only ever 0 or 1, beside {partner}, so a row may be one "
        f"episode or a count. For counts, rename {name} to successes; for episodes, remove "
        f"{partner} or add a trial column"
    )


def _from_rates(sheet: Sheet, name: str, trials: str) -> list[Count]:
    """Each rate must be a whole number of successes, to the digits given."""
    written = [without_unit(cell) for cell in sheet.column(name)]
    texts = [as_text(number).replace(",", ".") for number, _ in written]
    rates = [as_number(text, ".") for text in texts]
    units = {*sheet.units.get(name, ()), *(unit for _, unit in written)}
    is_percent = name in headers.SUCCESS_PERCENT or "%" in units or max(r or 0 for r in rates) > 1
    scale, counts = 100 if is_percent else 1, []
    for row, (text, rate, n) in enumerate(zip(texts, rates, _whole(sheet, trials), strict=True)):
        if rate is None or rate < 0:
            raise _not_a("rate", sheet, name, row)
        successes = round(rate / scale * n)
        rounding = max(0.5 * 10.0 ** -len(text.partition(".")[2]), 1e-7 * scale)
        if n and abs(successes / n * scale - rate) > 1.001 * min(rounding, 0.005 * scale):
            raise ResultsError(
                f"{sheet.place(row)}: no number of successes in {n} trials gives a {name} of "
                f"{text}. Add a successes column"
            )
        counts.append((successes, n))
    return counts


def _whole(sheet: Sheet, name: str) -> list[int]:
    numbers = []
    for row, key in enumerate(sheet.keys(name)):
        # `1,000` and `1.000` are each a thousand to some and one to others.
        number = None if _GROUPED.search(str(key)) else as_number(key, ".")
        if number is None or number < 0 or number % 1:
            raise _not_a("whole number in plain digits", sheet, name, row)
        numbers.append(int(number))
    return numbers


def _without_totals(sheet: Sheet, counts: list[Count]) -> list[int]:
    """A policy's own total, wherever it stands, would count each trial twice."""
    labels = sheet.present([*headers.TASK_GROUP, *headers.TASK, *headers.TASK_STAND_IN])
    totals = {
        row
        for name in labels
        for row, cell in enumerate(sheet.column(name))
        if column_name(cell) in (*headers.SUMMARY_LABELS, "all")
    }
    rest = [row for row in range(len(sheet)) if row not in totals]
    doubled = tuple(sum(counts[row][part] for row in rest) for part in (0, 1))
    for row in (row for row in rest if labels and tuple(2 * n for n in counts[row]) == doubled):
        words = {
            word for name in labels for word in column_name(sheet.column(name)[row]).split("_")
        }
        if words & headers.TOTAL_WORDS:
            totals.add(row)
            break
        if len(rest) > 2:
            raise ResultsError(
                f"{sheet.place(row)} is the sum of the other rows. If it is a total, call it so "
                "or remove it. If it is a task, split it over two rows"
            )
    rows = [row for row in rest if row not in totals]
    added = tuple(sum(counts[row][part] for row in rows) for part in (0, 1))
    for row in sorted(totals) if rows else ():
        if counts[row] != added:
            raise ResultsError(
                f"{sheet.place(row)} looks like a total, but the other rows add up to "
                f"{added[0]}/{added[1]}. Remove it, or rename it if it is a task"
            )
    return rows or sorted(totals)


def _not_a(expected: str, sheet: Sheet, name: str, row: int) -> ResultsError:
    cell = as_text(sheet.column(name)[row])
    return ResultsError(f"{sheet.place(row)}: {name} is {cell!r}, not a {expected}. Correct it")
