"""Progress while a run goes, and the cells, gates and verdict when it ends."""

import textwrap
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from time import monotonic
from typing import Any

import pytest

from pytest_simgate.plugin.ledger import Ledger
from pytest_simgate.plugin.plan import Step
from pytest_simgate.results.describe import gate_name, measurements, notices
from pytest_simgate.results.summary import CellEntry, Summary

PROGRESS_EVERY_S = 15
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


def write_ending(terminal: Any, summary: Summary, folder: Path, report_note: str) -> None:
    width = terminal._tw.fullwidth

    def paragraph(text: str, indent: int = 0, **markup: bool) -> None:
        wrapped = textwrap.wrap(
            text,
            width,
            initial_indent=" " * indent,
            subsequent_indent=" " * (indent + 2),
            break_on_hyphens=False,
            break_long_words=False,
        )
        terminal.line("\n".join(wrapped), **markup)

    for name in dict.fromkeys(stage.experiment for stage in summary.stages):
        cells = [cell for cell in summary.cells if cell.experiment == name]
        gates = [g for g in summary.gates if g.experiment == name and g.selected]
        if not gates and not any(cell.ok or cell.errors for cell in cells):
            continue
        terminal.section(f"simgate: {name}")
        for row in _cell_table(cells, width):
            terminal.line(row)
        for gate in gates:
            colour = {_COLOURS.get(gate.status, "yellow"): True}
            terminal.line(f"{gate.status.upper():<13}{gate_name(gate)}", **colour)
            unexplained = "" if gate.status == "passed" else gate.message.partition("\n")[0]
            lines = measurements(gate)
            if gate.status == "passed" and len(gate.exact_checks) > 2:
                held = f"{len(gate.exact_checks)} exact checks hold on every seed"
                lines = [*measurements(replace(gate, exact_checks=[])), held]
            for line in lines or filter(None, [unexplained]):
                paragraph(line, indent=4)
        if name in summary.findings and (lines := measurements(summary.findings[name])):
            terminal.line("Behind the verdict:")
            for line in lines:
                paragraph(line, indent=4)
    terminal.section("simgate")
    for notice in notices(summary):
        paragraph(notice, yellow=True)
    for name, finding in summary.findings.items():
        if finding.verdict:
            paragraph(f"Verdict of {name}: {finding.verdict}. {finding.sentence}", bold=True)
        else:
            paragraph(f"{name}: {finding.message or 'no verdict'}")
    limits = (limit for name in summary.verdicts for limit in summary.designs[name].limits)
    for limit in dict.fromkeys(limits):
        paragraph(f"Limit: {limit}")
    if problems := summary.problems:
        paragraph(f"NOT GREEN: {'; '.join(problems)}", red=True, bold=True)
    terminal.line(f"Run folder: {folder}")
    if report_note:
        terminal.line(report_note)


def _cell_table(cells: list[CellEntry], width: int) -> list[str]:
    """Each cell's counts, then the means of as many metrics as fit."""
    columns = [["cell", *(cell.name for cell in cells)]]
    for count in ("ok", "errors", "missing", "not_needed"):
        if count == "ok" or any(cell.counts[count] for cell in cells):
            columns.append([count.replace("_", " "), *(str(cell.counts[count]) for cell in cells)])
    for metric in dict.fromkeys(metric for cell in cells for metric in cell.means):
        means = (cell.means.get(metric) for cell in cells)
        column = [metric, *("" if mean is None else f"{mean:.3g}" for mean in means)]
        if sum(max(map(len, each)) + 2 for each in (*columns, column)) - 2 <= width:
            columns.append(column)
    widths = [max(map(len, column)) for column in columns]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in zip(*columns, strict=True)
    ]
