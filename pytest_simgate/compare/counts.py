"""Tables of counts, such as 7 successes in 10 trials, unfolded into a row for each trial."""

from dataclasses import replace

from pytest_simgate.compare import headers
from pytest_simgate.compare.cells import (
    as_key,
    as_number,
    as_ratio,
    as_text,
    as_truth,
    without_unit,
)
from pytest_simgate.compare.headers import column_name
from pytest_simgate.compare.limits import MAX_COUNTED_TRIALS
from pytest_simgate.compare.options import Options
from pytest_simgate.compare.policies import Policy
from pytest_simgate.compare.sheet import ResultsError, Sheet

Count = tuple[int, int]  # successes, trials
ROWS_SAMPLED = 100
_NAME_ONE_EPISODE = (*headers.SEED, *headers.EPISODE, *headers.TRIAL)


def unfolded(policy: Policy, options: Options) -> Policy | None:
    """None unless its rows are counts."""
    sheet = policy.sheet
    counts = None if options.success else _counts(sheet, policy.column, bool(options.metric))
    if counts is None:
        return None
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
    kept = {name: cells for name, cells in sheet.columns.items() if name not in _NAME_ONE_EPISODE}
    trial_rows = [row for row in rows for _ in range(counts[row][1])]
    each_trial = replace(sheet, columns=kept).take(trial_rows)
    outcomes = [trial < counts[row][0] for row in rows for trial in range(counts[row][1])]
    columns = {**each_trial.columns, policy.column: outcomes}
    return replace(policy, sheet=replace(each_trial, columns=columns, units={}))


def _counts(sheet: Sheet, name: str, is_asked_for: bool) -> list[Count] | None:
    cells = sheet.column(name)
    if any(map(as_ratio, cells[:ROWS_SAMPLED])):
        ratios = list(map(as_ratio, cells))
        if None in ratios:
            raise _not_a("count such as 7/10", sheet, name, ratios.index(None))
        return list(filter(None, ratios))
    if name not in headers.OUTCOME:
        return None
    trials, failures = sheet.first_of(headers.TRIAL_COUNT), sheet.first_of(headers.FAILURE_COUNT)
    if name in headers.SUCCESS_RATE:
        return _from_rates(sheet, name, trials) if trials and not is_asked_for else None
    if not (partner := trials or failures) or _is_row_per_episode(sheet, name, partner):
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


def _is_row_per_episode(sheet: Sheet, name: str, partner: str) -> bool:
    """Counts of 0 and 1 look like outcomes, and `attempts` may be a robot's within one episode."""
    levels = sheet.levels(name)
    if not all(type(key) is int for key in levels):
        return any(type(key) is str and as_truth(key) is not None for key in levels)
    if not levels.keys() <= {0, 1}:
        return False
    numbers = sheet.keys(partner)
    is_numbering = any(numbers == list(range(n, n + len(numbers))) for n in (0, 1))
    if is_numbering and len(numbers) > 1:
        return True
    if name in headers.SUCCESS_COUNT and set(numbers) != {1}:
        return False
    if set(numbers) == {1} or sheet.first_of(_NAME_ONE_EPISODE):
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
    numbers = list(map(as_key, sheet.column(name)))
    for row, number in enumerate(numbers):
        if type(number) is not int or number < 0:
            raise _not_a("whole number", sheet, name, row)
    return list(map(int, numbers))


def _without_totals(sheet: Sheet, counts: list[Count]) -> list[int]:
    """A policy's own total, wherever it stands, would count each trial twice."""
    labels = sheet.present([*headers.TASK_GROUP, *headers.TASK, *headers.TASK_STAND_IN])
    totals = {
        row
        for name in labels
        for row, cell in enumerate(sheet.column(name))
        if column_name(cell) in headers.SUMMARY_LABELS
    }
    rows = [row for row in range(len(sheet)) if row not in totals]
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
