"""Entries of summary.json in words, for the terminal and every report alike."""

import shlex
from collections.abc import Mapping

from pytest_simgate.design.design import Case, Design
from pytest_simgate.results.record import Metric
from pytest_simgate.results.summary import (
    CheckEntry,
    EstimateEntry,
    GateEntry,
    Measured,
    Rerun,
    Summary,
)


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


def check_text(check: CheckEntry) -> str:
    bounds = " to ".join("inf" if bound is None else f"{bound:g}" for bound in check.bounds)
    text = f"{check.kind.replace('_', ' ')} {bounds}: {check.outcome}"
    seeds = check.seeds_to_settle
    return f"{text}, about {seeds:,} seeds might settle it" if seeds else text


def measurements(gate: Measured) -> list[str]:
    """A line for each estimate, exact check and note."""
    lines = []
    for estimate in gate.estimates:
        parts = [f"{estimate.label} = {interval_text(estimate)}, n={estimate.n}"]
        parts += [*map(check_text, estimate.checks), estimate.caveat]
        lines.append("; ".join(filter(None, parts)))
    lines += [f"{check.claim}: {check.outcome}" for check in gate.exact_checks]
    return list(dict.fromkeys([*lines, *gate.notes]))


def movers_text(estimate: EstimateEntry) -> str:
    def shown(value: Metric) -> str:
        return str(value) if isinstance(value, bool) else f"{value:.3g}"

    movers = estimate.movers
    return ", ".join(f"{m.seed} ({' vs '.join(map(shown, m.values))})" for m in movers)


def explain_gate(gate: Measured, rerun: Rerun, designs: Mapping[str, Design]) -> list[str]:
    """Why a gate did not pass, down to the command that reruns a case behind it."""
    lines, suspects = measurements(gate), []
    for estimate in gate.estimates:
        holds = estimate.checks and all(c.outcome == "holds" for c in estimate.checks)
        if estimate.movers and not holds:
            lines.append(
                f"seeds that contributed most to {estimate.label}: {movers_text(estimate)}"
            )
            suspects.append(estimate.recipe.columns[0].case(estimate.movers[0].seed))
    for check in gate.exact_checks:
        if cases := [each.case for each in check.cases]:
            lines.append(f"seeds that break it: {', '.join(str(case.seed) for case in cases)}")
            suspects.append(cases[0])
    for estimate in gate.estimates:
        column = estimate.recipe.columns[0]
        suspects.append(column.case(designs[column.experiment].seed_order(column.tier)[0]))
    if suspects:
        lines.append(f"rerun one: {rerun_command(suspects[0], rerun, designs)}")
    return lines


def rerun_command(case: Case, rerun: Rerun, designs: Mapping[str, Design]) -> str:
    leader = designs[case.experiment].follows.get(case.arm)
    cases = [case._replace(arm=leader), case] if leader else [case]
    ids = [f"{rerun.case_ids[case.experiment]}{_as_id(each.label)}]" for each in cases]
    return shlex.join(["pytest", *ids, *rerun.arguments])


def _as_id(label: str) -> str:
    """pytest escapes what is not ASCII."""
    return label.encode("unicode_escape").decode()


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
        found.append(f"UNREGISTERED: {', '.join(unregistered)} (see `simgate register`).")
    amendments = (a for entry in summary.registrations.values() if entry for a in entry.amendments)
    found += [f"AMENDED on {each.date}: {each.reason}" for each in amendments]
    found += [notice for design in summary.designs.values() for notice in design.notices]
    return list(dict.fromkeys(found))
