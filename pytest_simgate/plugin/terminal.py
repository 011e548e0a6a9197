"""Progress while a run goes, and its answer when it ends."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import pytest

from pytest_simgate.plugin.ledger import CLEARED, Ledger
from pytest_simgate.plugin.plan import Step
from pytest_simgate.results.commands import rerun_command, typed_run
from pytest_simgate.results.describe import (
    by_urgency,
    decision,
    gate_name,
    measurements,
    notices,
    prime_suspect,
    shown_estimates,
    tally,
    telling_means,
)
from pytest_simgate.results.summary import CellEntry, GateEntry, Measured, Summary

PROGRESS_EVERY_S = 15
SCREEN_ROWS = 24
GATES_NAMED = 3
OPENING_LETTERS = 150  # of each verdict among several
_COLOURS = {"passed": "green", "failed": "red", "skipped": "cyan"}


class Progress:
    def __init__(self, config: pytest.Config, ledger: Ledger) -> None:
        self._terminal: Any = config.pluginmanager.getplugin("terminalreporter")
        self._ledger = ledger
        self._totals = Counter(step.stage for step in ledger.plan.steps if step.case)
        self._ended: Counter[str] = Counter()
        self._shown_s = monotonic()
        self._shown_count = 0
        self._seconds_per_case: float | None = None

    def advance(self, step: Step) -> None:
        if not self._ended:  # the first case pays for start-up, which says nothing of the pace
            self._shown_s = monotonic()
        self._ended[step.stage] += step.kind == "case"
        waited_s, ended = monotonic() - self._shown_s, self._ended.total()
        if not self._terminal or waited_s < PROGRESS_EVERY_S or ended == self._shown_count:
            return
        # Stages differ in pace, so recent cases weigh most.
        pace_s = waited_s / (ended - self._shown_count)
        self._seconds_per_case = (pace_s + (self._seconds_per_case or pace_s)) / 2
        left = timedelta(seconds=round(self._seconds_per_case * (self._totals.total() - ended)))
        bound = "at most" if self._ledger.plan.designs[step.experiment].sequential else "about"
        self._terminal.write(
            f"\n{step.stage.removesuffix('/main')}: "
            f"{self._ended[step.stage]}/{self._totals[step.stage]}, "
            f"run {ended}/{self._totals.total()}, {bound} {left} left\n",
            flush=True,
        )
        self._shown_s, self._shown_count = monotonic(), ended


class _Paragraph(NamedTuple):
    text: str
    colour: str = ""  # or "bold"
    indent: int = 0
    least_rows: int = 2  # that it keeps however full the screen is


def _is_verbose(config: pytest.Config) -> bool:
    """Even after the -q that a Makefile or `addopts` gave."""
    given = config.invocation_params.args
    return config.option.verbose > 0 or any(re.fullmatch("-v+|--verbose", each) for each in given)


def write_ending(
    terminal: Any, summary: Summary, folder: Path, report_note: str, reruns: list[str]
) -> None:
    """One screenful: what did not pass, the verdict and the report. With -v, all before that."""
    width, verbose = terminal._tw.fullwidth, _is_verbose(terminal.config)
    for name in dict.fromkeys(stage.experiment for stage in summary.stages) if verbose else ():
        _write_experiment(terminal, summary, name)
    red = [g for g in by_urgency(summary.gates) if g.selected and g.status not in CLEARED]
    cases = filter(None, (prime_suspect(gate, summary.designs) for gate in red))
    run = typed_run(folder, summary.rerun)
    unwrapped = [
        *(
            f"Rerun one: {rerun_command(case, summary.rerun, summary.designs, run)}"
            for case in islice(cases, 1)
        ),
        f"Run folder: {folder}",
        *report_note.splitlines(),
    ]
    paragraphs = [*_answer(summary, red, verbose=verbose)]
    room = SCREEN_ROWS - 2 - sum(-(-len(line) // width) for line in unwrapped)
    # The longest paragraphs give way first.
    sizes = {n: sum(len(_wrapped(each, width, n)) for each in paragraphs) for n in range(1, 13)}
    fitting = [most for most, size in sizes.items() if size <= room]
    most_rows = None if verbose else max(fitting, default=1)
    terminal.section("simgate" if verbose else "simgate (-v shows every gate)")
    _write(terminal, paragraphs, most_rows)
    for line in (*unwrapped, *reruns):
        terminal.line(line)


def _answer(summary: Summary, red: list[GateEntry], *, verbose: bool) -> Iterator[_Paragraph]:
    yield from (_Paragraph(notice, "yellow") for notice in notices(summary))
    for gate in [] if verbose else red[:GATES_NAMED]:
        said = f"{gate.status.upper()} {gate_name(gate)}: {_why(gate)}"
        yield _Paragraph(said, _COLOURS.get(gate.status, "yellow"))
    if not verbose and len(red) > GATES_NAMED:
        yield _Paragraph(f"Other gates: {tally(red[GATES_NAMED:])}.", "yellow")
    for name, finding in summary.findings.items():
        question, is_alone = summary.designs[name].question, len(summary.findings) == 1
        if not finding.verdict:
            yield _Paragraph(f"{name}: {finding.message or 'no verdict'}")
        elif is_alone or verbose:
            yield from (_Paragraph(text) for text in [question] if text)
            yield from (
                _Paragraph(text, "bold", least_rows=7) for text in [finding.sentence] if text
            )
            yield _Paragraph(f"Verdict of {name}: {finding.verdict}")
        else:
            opening = ". ".join(finding.sentence.split(". ")[:2]).removesuffix(".")
            opening = textwrap.shorten(opening, OPENING_LETTERS)
            said = f"{opening}. Verdict of {name}: {finding.verdict}".removeprefix(". ")
            yield _Paragraph(said, "bold", least_rows=SCREEN_ROWS)
    limits = (limit for name in summary.verdicts for limit in summary.designs[name].limits)
    yield from (_Paragraph(f"Limit: {limit}") for limit in dict.fromkeys(limits) if verbose)
    tone, said = decision(summary)
    yield _Paragraph(said.replace("Not green", "NOT GREEN", 1), tone.replace("amber", "yellow"))


def _why(gate: GateEntry) -> str:
    """The last thing measured that did not hold, which is the one that ended the gate."""
    unsettled = [each.estimate for each in shown_estimates(gate) if each.outcomes - {"holds"}]
    broken = [check for check in gate.exact_checks if check.outcome != "holds"]
    lines = measurements(Measured(unsettled, broken, [], [])) * (gate.status != "incomplete")
    return lines[-1] if lines else gate.message.partition("\n")[0]


def _write_experiment(terminal: Any, summary: Summary, name: str) -> None:
    cells = [cell for cell in summary.cells if cell.experiment == name]
    gates = [gate for gate in summary.gates if gate.experiment == name and gate.selected]
    if not gates and not any(cell.ok or cell.errors for cell in cells):
        return
    terminal.section(f"simgate: {name}")
    for row in _cell_table(cells, terminal._tw.fullwidth):
        terminal.line(row)
    for gate in gates:
        colour = {_COLOURS.get(gate.status, "yellow"): True}
        terminal.line(f"{gate.status.upper():<13}{gate_name(gate)}", **colour)
        unexplained = "" if gate.status == "passed" else gate.message.partition("\n")[0]
        lines = measurements(gate)
        if gate.status == "passed" and len(gate.exact_checks) > 2:
            held = f"{len(gate.exact_checks)} exact checks hold on every seed"
            lines = [*measurements(replace(gate, exact_checks=[])), held]
        _write(terminal, (_Paragraph(line, indent=4) for line in lines or [unexplained] if line))
    if name in summary.findings and (lines := measurements(summary.findings[name], gates)):
        terminal.line("Behind the verdict:")
        _write(terminal, (_Paragraph(line, indent=4) for line in lines))


def _write(terminal: Any, paragraphs: Iterable[_Paragraph], most_rows: int | None = None) -> None:
    for each in paragraphs:
        lines = _wrapped(each, terminal._tw.fullwidth, most_rows)
        terminal.line("\n".join(lines), **{each.colour: True} if each.colour else {})


def _wrapped(paragraph: _Paragraph, width: int, most_rows: int | None = None) -> list[str]:
    return textwrap.wrap(
        paragraph.text,
        width,
        initial_indent=" " * paragraph.indent,
        subsequent_indent=" " * (paragraph.indent + 2),
        break_on_hyphens=False,
        break_long_words=False,
        max_lines=most_rows and max(most_rows, paragraph.least_rows),
    )


def _cell_table(cells: list[CellEntry], width: int) -> list[str]:
    """Each cell's counts, then the means of as many metrics as fit."""
    columns = [["cell", *(cell.name for cell in cells)]]
    for count in ("ok", "errors", "missing", "not_needed"):
        if count == "ok" or any(cell.counts[count] for cell in cells):
            columns.append([count.replace("_", " "), *(str(cell.counts[count]) for cell in cells)])
    for metric in dict.fromkeys(metric for cell in cells for metric in telling_means(cell)):
        means = (cell.means.get(metric) for cell in cells)
        column = [metric, *("" if mean is None else f"{mean:.3g}" for mean in means)]
        if sum(max(map(len, each)) + 2 for each in (*columns, column)) - 2 <= width:
            columns.append(column)
    widths = [max(map(len, column)) for column in columns]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in zip(*columns, strict=True)
    ]
