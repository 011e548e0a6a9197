"""Entries of summary.json in words, for the terminal and every report alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pytest_simgate.design.design import ONLY_LEVEL, Case, Design
from pytest_simgate.results.commands import rerun_command
from pytest_simgate.results.record import Metric
from pytest_simgate.results.summary import (
    CellEntry,
    CheckEntry,
    EstimateEntry,
    FindingEntry,
    GateEntry,
    Measured,
    Rerun,
    Summary,
)
from pytest_simgate.stats.base import Interval

STATUSES = ("failed", "inconclusive", "incomplete", "passed", "skipped")  # most urgent first
NO_INTERVAL_TESTED = "this gate tests plain values such as the point, not the interval"
_CHECKSUM = re.compile(r"(^|_)(crc(32)?|checksum|hash)$")
_MOST_SEEDS_ADVISED = 10_000  # past which the forecast rests on noise, and nobody would run them


class Shown(NamedTuple):
    """An estimate, with the checks of any that differ from it only in confidence."""

    estimate: EstimateEntry
    checks: list[str]
    outcomes: set[str]
    is_decisive: bool


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def gate_name(gate: GateEntry) -> str:
    return gate.id.partition("::")[2]


def interval_text(estimate: EstimateEntry) -> str:
    numbers = estimate.point, estimate.low, estimate.high
    point, low, high = (
        fallback if value is None else f"{value:.3g}"
        for value, fallback in zip(numbers, ("undefined", "-inf", "inf"), strict=True)
    )
    level = "" if estimate.confidence == 0.95 else f" at {100 * estimate.confidence:.4g}%"
    return f"{point} [{low}, {high}]{level}"


def gate_title(gate: GateEntry) -> str:
    """The first sentence of the gate's docstring, or else its name in words."""
    function = gate_name(gate).partition("[")[0].rpartition("::")[2]
    words = function.removeprefix("test_").replace("_", " ")
    paragraph = " ".join(gate.description.partition("\n\n")[0].split())
    return paragraph.partition(". ")[0].removesuffix(".") or words[:1].upper() + words[1:]


def titled(text: str, design: Design) -> str:
    """With each name that has a title replaced by it."""
    return re.sub(r"\w+(?:[-.]\w+)*", lambda word: design.title(word[0]), text)


def cell_title(design: Design, arm: str, tier: str) -> str:
    levels = [design.title(level) for level in (tier, arm) if level != ONLY_LEVEL]
    return ", ".join(levels) or design.title(design.name)


def metric_text(value: Metric) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value) if isinstance(value, int) else f"{value:.4g}"


def is_checksum(metric: str) -> bool:
    return bool(_CHECKSUM.search(metric))


def telling_means(cell: CellEntry) -> dict[str, float]:
    return {metric: mean for metric, mean in cell.means.items() if not is_checksum(metric)}


def amount_text(interval: Interval, *, is_rate: bool, sign: str = "", digits: int = 3) -> str:
    form = sign + (f".{digits - 3}%" if is_rate else f".{digits}g")
    return f"{interval.point:{form}} [{interval.low:{form}}, {interval.high:{form}}]"


def is_worth_advising(seeds_to_settle: int | None) -> bool:
    return 0 < (seeds_to_settle or 0) <= _MOST_SEEDS_ADVISED


def _check_text(check: CheckEntry, *, advises: bool) -> str:
    bounds = " to ".join("inf" if bound is None else f"{bound:g}" for bound in check.bounds)
    text = f"{check.kind.replace('_', ' ')} {bounds}: {check.outcome}"
    if advises and is_worth_advising(check.seeds_to_settle):
        text += f", about {check.seeds_to_settle:,} seeds might settle it"
    return text


def shown_estimates(gate: Measured, shown_above: Iterable[Measured] = ()) -> list[Shown]:
    """Each quantity once, and none that was shown above unless the gate rests on it."""
    groups: dict[object, list[EstimateEntry]] = defaultdict(list)
    differences = set()
    for each in gate.estimates:
        columns = tuple(each.recipe.columns)
        if each.recipe.operation == "difference":
            says_no_more = all((c.kind, c.outcome) == ("excludes", "holds") for c in each.checks)
            if columns[::-1] in differences and says_no_more and not each.is_decisive:
                continue  # b − a, after a − b
            differences.add(columns)
        groups[_quantity(each)].append(each)
    known = {_quantity(each) for other in shown_above for each in other.estimates}
    # More seeds are advice only where a check holds a gate up.
    advises = getattr(gate, "status", "") != "passed"
    shown = [_merged(group, advises) for group in groups.values()]
    return [each for each in shown if each.is_decisive or _quantity(each.estimate) not in known]


def _quantity(estimate: EstimateEntry) -> object:
    return estimate.label, estimate.recipe.operation, *estimate.recipe.columns


def _merged(group: list[EstimateEntry], advises: bool) -> Shown:
    first = next((each for each in group if each.checks), group[0])
    checks = (
        ("" if each is first else f"as {interval_text(each)}, ")
        + _check_text(check, advises=advises)
        for each in group
        for check in each.checks
    )
    outcomes: set[str] = {check.outcome for each in group for check in each.checks}
    return Shown(first, list(dict.fromkeys(checks)), outcomes, any(e.is_decisive for e in group))


def tests_no_interval(gate: Measured) -> bool:
    """Whether a gate was decided on plain values, such as an estimate's point."""
    if not isinstance(gate, GateEntry) or isinstance(gate, FindingEntry):
        return False
    is_checked = gate.exact_checks or any(each.checks for each in gate.estimates)
    return gate.status in ("passed", "failed") and not is_checked


def estimate_remarks(gate: Measured, shown: Shown) -> list[str]:
    remarks = [*shown.checks, shown.estimate.caveat, NO_INTERVAL_TESTED * tests_no_interval(gate)]
    return list(filter(None, remarks))


def measurements(gate: Measured, shown_above: Iterable[Measured] = ()) -> list[str]:
    """A line for each estimate, exact check and note."""
    lines = []
    for shown in shown_estimates(gate, shown_above):
        value = f"{shown.estimate.label} = {interval_text(shown.estimate)}, n={shown.estimate.n}"
        lines.append("; ".join([value, *estimate_remarks(gate, shown)]))
    lines += [f"{check.claim}: {check.outcome}" for check in gate.exact_checks]
    return list(dict.fromkeys([*lines, *gate.notes]))


def movers_text(estimate: EstimateEntry) -> str:
    movers = estimate.movers
    return ", ".join(f"{m.seed} ({' vs '.join(map(metric_text, m.values))})" for m in movers)


def explain_gate(
    gate: Measured, rerun: Rerun, designs: Mapping[str, Design], run: str = ""
) -> list[str]:
    """Why a gate did not pass, down to the command that reruns a case behind it."""
    lines = measurements(gate)
    for estimate in _unsettled(gate):
        lines.append(f"seeds that contributed most to {estimate.label}: {movers_text(estimate)}")
    for check in gate.exact_checks:
        if check.cases:
            lines.append(f"seeds that break it: {', '.join(str(e.seed) for e in check.cases)}")
    if case := prime_suspect(gate, designs):
        lines.append(f"rerun one: {rerun_command(case, rerun, designs, run)}")
    return lines


def _unsettled(gate: Measured) -> list[EstimateEntry]:
    shown = shown_estimates(gate)
    return [e.estimate for e in shown if e.estimate.movers and e.outcomes != {"holds"}]


def prime_suspect(gate: Measured, designs: Mapping[str, Design]) -> Case | None:
    columns = (estimate.recipe.columns[0] for estimate in gate.estimates)
    suspects = [
        *(each.recipe.columns[0].case(each.movers[0].seed) for each in _unsettled(gate)),
        *(each.case for check in gate.exact_checks for each in check.cases),
        *(each.case(designs[each.experiment].seed_order(each.tier)[0]) for each in columns),
    ]
    return next(iter(suspects), None)


def by_urgency(gates: Iterable[GateEntry]) -> list[GateEntry]:
    """Within a status, a bound on an interval tells a reader more than an exact check does."""

    def urgency(gate: GateEntry) -> tuple[bool, int, bool]:
        has_bound = any(estimate.checks for estimate in gate.estimates)
        return not gate.selected, STATUSES.index(gate.status), not has_bound

    return sorted(gates, key=urgency)


def tally(gates: Iterable[GateEntry]) -> str:
    counts = Counter(gate.status if gate.selected else "deselected" for gate in gates)
    return ", ".join(f"{count} {status}" for status, count in counts.items()) or "none"


def decision(summary: Summary) -> tuple[str, str]:
    """The tone (green, red or amber) and the sentence. Only a whole run is called green."""
    gates = by_urgency(summary.gates)
    stakes = {tuple(design.decides) for design in summary.designs.values() if design.decides}
    study = "The checks on this study passed", "The checks on this study did not pass"
    green, red = stakes.pop() if len(stakes) == 1 else study
    if summary.problems:
        consequence = "" if summary.exploratory else f" {red}."
        return "red", f"Not green: {'; '.join(summary.problems)}.{consequence}"
    if summary.exploratory:
        return "amber", f"Exploratory, so no decision. Gates: {tally(gates)}"
    is_whole = summary.finished and all(gate.selected for gate in gates)
    if not is_whole or not any(gate.status == "passed" for gate in gates):
        return "amber", f"No decision. Gates: {tally(gates)}"
    return "green", f"{green}. Gates: {tally(gates)}"


def notices(summary: Summary) -> list[str]:
    """What a reader must know before trusting any number of this run."""
    found = list(summary.notices)
    if summary.exploratory:
        found.append("EXPLORATORY: other seeds than the declared ones, so no verdict is issued.")
    if not summary.finished:
        found.append("PARTIAL: the run ended before all of it had run.")
    if deselected := sum(not gate.selected for gate in summary.gates):
        found.append(
            f"PARTIAL: {deselected} of {len(summary.gates)} gates were deselected or left out."
        )
    if unregistered := [name for name, entry in summary.registrations.items() if not entry]:
        found.append(
            f"UNREGISTERED: nothing shows that the rules of {', '.join(unregistered)} were set "
            "before the results were seen (see `simgate register`)."
        )
    amendments = (a for entry in summary.registrations.values() if entry for a in entry.amendments)
    found += [f"AMENDED rules, on {each.date}: {each.reason}" for each in amendments]
    found += [notice for design in summary.designs.values() for notice in design.notices]
    return list(dict.fromkeys(found))
