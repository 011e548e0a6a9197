"""summary.md: the run in the space of a pull-request comment."""

import re
from collections.abc import Iterator

from pytest_simgate.report.run import Run, metric_text, tally
from pytest_simgate.results.describe import (
    check_text,
    gate_name,
    interval_text,
    notices,
    rerun_command,
)
from pytest_simgate.results.summary import GateEntry

MAX_CHARACTERS = 60_000  # GitHub refuses a comment past 65,536
SEEDS_LISTED = 20
_MARKS = {"passed": "✅", "failed": "❌", "inconclusive": "❔", "incomplete": "⚠️", "skipped": "⏭️"}
_TONES = {"green": "✅", "red": "❌", "amber": "⚠️"}


def summary_markdown(run: Run) -> str:
    text = "\n".join(_lines(run)) + "\n"
    if len(text) > MAX_CHARACTERS:
        text = text[:MAX_CHARACTERS].rpartition("\n")[0] + "\n\nCut short: see report.html.\n"
    return text


def _lines(run: Run) -> Iterator[str]:
    tone, decision = run.decision
    yield f"## {_TONES[tone]} {_text(decision)}\n"
    yield from (f"> **{_text(notice)}**\n" for notice in notices(run.summary))
    for name, design in run.designs.items():
        finding = run.summary.findings.get(name)
        if design.question:
            yield f"**{_text(design.question)}**\n"
        if finding and finding.verdict:
            verdict, sentence = _code(finding.verdict), _text(finding.sentence)
            yield f"Verdict of {_code(name)}: {verdict}. {sentence}\n"
        elif finding:
            yield f"{_code(name)}: {_text(finding.message or 'no verdict')}\n"
        elif design.question:
            yield f"Gates: {tally(gate for gate in run.gates if gate.experiment == name)}.\n"
    if run.gates:
        yield "| status | gate | measured |\n| --- | --- | --- |"
    for gate in run.gates:
        name = _code(gate_name(gate)).replace("|", r"\|")
        measured = "<br>".join(dict.fromkeys(_measured(gate)))
        yield f"| {_MARKS[gate.status]} {gate.status} | {name} | {measured} |"
    if moved := list(dict.fromkeys(line for gate in run.gates for line in _moved(run, gate))):
        yield "\n### Seeds that flipped or moved most\n"
        yield from moved
    if run.limits:
        yield "\n### What this cannot say\n"
        yield from (f"- {_text(limit)}" for limit in run.limits)
    commit = run.summary.provenance["commit"]
    where = f" at {_code(commit[:10])}" if commit else ""
    took = "" if run.is_imported else f" in {run.summary.duration_s:,.0f} s"
    yield f"\n{run.episode_count:,} episodes{took}{where}."


def _measured(gate: GateEntry) -> Iterator[str]:
    for estimate in gate.estimates:
        checks = [*map(check_text, estimate.checks), estimate.caveat]
        value = f"{_text(estimate.label)} = **{interval_text(estimate)}**, n={estimate.n}"
        yield "; ".join([value, *map(_text, filter(None, checks))])
    exact = gate.exact_checks
    if len(exact) > 1 and all(each.outcome == "holds" for each in exact):
        yield f"{len(exact)} exact checks hold"
    else:
        yield from (_text(f"{each.claim}: {each.outcome}") for each in exact)
    yield from map(_text, gate.notes)
    is_explained = gate.status != "incomplete" and (gate.estimates or gate.exact_checks)
    if gate.message and not is_explained:
        yield _text(gate.message.partition("\n")[0][:300])


def _moved(run: Run, gate: GateEntry) -> Iterator[str]:
    is_open = gate.status != "passed"
    for estimate in gate.estimates:
        columns = estimate.recipe.columns
        if estimate.recipe.operation not in ("difference", "ratio"):
            continue
        one, other = map(run.table.values, columns)
        if one.dtype == bool and other.dtype == bool:
            seeds = run.table.seeds(columns[0])
            sides = {
                kind: [seed for seed, flipped in zip(seeds, flips, strict=True) if flipped]
                for kind, flips in (("yes → no", other & ~one), ("no → yes", one & ~other))
            }
            listed = [
                f"{kind} on {_text(_seed_list(found))}" for kind, found in sides.items() if found
            ]
        else:
            listed = [
                f"seed {mover.seed} ({' → '.join(map(metric_text, mover.values[::-1]))})"
                for mover in estimate.movers * is_open
            ]
        if listed:
            change = f"{columns[0].metric} from {columns[1].cell} to {columns[0].cell}"
            owner = f"{columns[0].experiment}, " * (len(run.designs) > 1)
            yield f"- {_text(owner + change)}: {'; '.join(listed)}"
        if is_open and estimate.movers:
            case = columns[0].case(estimate.movers[0].seed)
            yield f"  - rerun one: {_code(rerun_command(case, run.summary.rerun, run.designs))}"
    for check in gate.exact_checks:
        if seeds := [case.seed for case in check.cases * is_open]:
            yield f"- {_text(check.claim)}: broken by seeds such as {', '.join(map(str, seeds))}"


def _seed_list(seeds: list[int]) -> str:
    listed = ", ".join(map(str, seeds[:SEEDS_LISTED])) + ", …" * (len(seeds) > SEEDS_LISTED)
    return f"seed {listed}" if len(seeds) == 1 else f"{len(seeds)} seeds ({listed})"


def _text(text: str) -> str:
    """Neither markup, nor a link, nor a mention that would notify someone."""
    line = " ".join(text.split())
    escaped = re.sub(r"[\\`*\[\]<>&|~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+]", r"\\\g<0>", line)
    return re.sub(r"@|:(?=//)|www(?=\.)", "\\g<0>\u200b", escaped)


def _code(text: str) -> str:
    line = " ".join(text.split())
    if "`" not in line:
        return f"`{line}`"
    fence = "`" * (1 + max(map(len, re.findall("`+", line))))
    return f"{fence} {line} {fence}"
