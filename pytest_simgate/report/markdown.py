"""summary.md: the run in the space of a pull-request comment."""

import re
from collections.abc import Iterator

from pytest_simgate.report import suspects
from pytest_simgate.report.run import Run
from pytest_simgate.report.terms import terms_in
from pytest_simgate.results.describe import (
    estimate_remarks,
    gate_name,
    interval_text,
    metric_text,
    notices,
    prime_suspect,
    shown_estimates,
    tally,
    titled,
)
from pytest_simgate.results.recipe import Column
from pytest_simgate.results.summary import FindingEntry, GateEntry

MAX_CHARACTERS = 60_000  # GitHub refuses a comment past 65,536
SEEDS_LISTED = 500
_MARKS = {"passed": "✅", "failed": "❌", "inconclusive": "❔", "incomplete": "⚠️", "skipped": "⏭️"}
_TONES = {"green": "✅", "red": "❌", "amber": "⚠️"}


def summary_markdown(run: Run) -> str:
    text = "\n".join(_lines(run)) + "\n"
    text += "".join(f"\n*{term}*: {_text(meaning)}\n" for term, meaning in terms_in(text))
    if len(text) > MAX_CHARACTERS:
        text = text[:MAX_CHARACTERS].rpartition("\n")[0] + "\n\nCut short: see report.html.\n"
    return text


def _lines(run: Run) -> Iterator[str]:
    tone, decision = run.decision
    yield f"## {_TONES[tone]} {_text(decision)}\n"
    yield from (f"> **{_text(notice)}**\n" for notice in notices(run.summary))
    for name in dict.fromkeys([*run.summary.findings, *run.designs]):
        design, finding = run.designs[name], run.summary.findings.get(name)
        if design.question:
            yield f"**{_text(design.question)}**\n"
        if finding and finding.verdict:
            verdict, sentence = _code(finding.verdict), _text(finding.sentence)
            yield f"{sentence} Verdict of {_code(name)}: {verdict}.\n".lstrip()
        elif finding:
            yield f"{_code(name)}: {_text(finding.message or 'no verdict')}\n"
        elif design.question:
            yield f"Gates: {tally(gate for gate in run.gates if gate.experiment == name)}.\n"
    gates = [*run.gates, *run.findings]
    if run.gates:
        yield "| status | gate | measured |\n| --- | --- | --- |"
    for gate in run.gates:
        name = _code(gate_name(gate)).replace("|", r"\|")
        measured = "<br>".join(dict.fromkeys(_measured(run, gate)))
        yield f"| {_MARKS[gate.status]} {gate.status} | {name} | {measured} |"
    if moved := list(dict.fromkeys(line for gate in gates for line in _moved(run, gate))):
        yield "\n### Seeds that flipped or moved most\n"
        yield from moved
    if run.limits:
        yield "\n### What this cannot say\n"
        yield from (f"- {_text(limit)}" for limit in run.limits)
    commit = run.summary.provenance["commit"]
    where = f" at {_code(commit[:10])}" if commit else ""
    where += " with uncommitted changes" * run.summary.provenance["uncommitted_changes"]
    took = "" if run.is_imported else f" in {run.summary.duration_s:,.0f} s"
    yield f"\n{run.episode_count:,} episodes{took}{where}."


def _measured(run: Run, gate: GateEntry) -> Iterator[str]:
    for shown in shown_estimates(gate):
        estimate = shown.estimate
        label = titled(estimate.label, run.designs[estimate.recipe.columns[0].experiment])
        value = f"{_text(label)} = **{interval_text(estimate)}**, n={estimate.n}"
        yield "; ".join([value, *map(_text, estimate_remarks(gate, shown))])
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

    def line(column: Column, baseline: Column, listed: str) -> str:
        owner = f"{column.experiment}, " * (len(run.designs) > 1)
        change = f"{owner}{column.metric} from {baseline.cell} to {column.cell}"
        return f"- {_text(titled(change, run.designs[column.experiment]))}: {listed}"

    for shown in shown_estimates(gate):
        estimate = shown.estimate
        if isinstance(gate, FindingEntry) and not (shown.is_decisive or run.is_imported):
            continue
        for each in (flips := list(suspects.flips(run, estimate))):
            listed = f"{each.direction} on {_text(_seed_list(each.seeds))}"
            yield line(each.column, each.baseline, listed)
        if is_open and estimate.movers and estimate.recipe.pairs and not flips:
            moves = (
                f"seed {mover.seed} ({' → '.join(map(metric_text, mover.values[::-1]))})"
                for mover in estimate.movers
            )
            yield line(*estimate.recipe.pairs[0], "; ".join(moves))
    for check in gate.exact_checks:
        if seeds := [case.seed for case in check.cases * is_open]:
            yield f"- {_text(check.claim)}: broken by seeds such as {', '.join(map(str, seeds))}"
    if is_open and not run.is_imported and (case := prime_suspect(gate, run.designs)):
        yield f"- Rerun one: {_code(run.rerun_command(case))}"


def _seed_list(seeds: tuple[int, ...]) -> str:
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
