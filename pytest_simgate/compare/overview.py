"""`--report`: a comparison in the shape of a run, so that a run's overview can show it."""

from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pytest_simgate.atomic import atomic_write
from pytest_simgate.compare import describe
from pytest_simgate.compare.contrast import Contrast, Gate, Ranking
from pytest_simgate.compare.samples import Samples
from pytest_simgate.compare.sheet import ResultsError
from pytest_simgate.design.design import ONLY_LEVEL, Design
from pytest_simgate.report.build import MARKDOWN, PAGE
from pytest_simgate.report.cards import Cards
from pytest_simgate.report.markdown import summary_markdown
from pytest_simgate.report.page import report_html
from pytest_simgate.report.run import Run
from pytest_simgate.results import run_folder
from pytest_simgate.results.evidence import estimate_entry
from pytest_simgate.results.recipe import Column, IntervalRecipe
from pytest_simgate.results.summary import (
    CellEntry,
    CheckEntry,
    EstimateEntry,
    FindingEntry,
    GateEntry,
    Provenance,
    Rerun,
    Summary,
)
from pytest_simgate.results.table import Table
from pytest_simgate.stats.base import Interval
from pytest_simgate.stats.ranking import rank_text

NAME = "comparison"
_UNKNOWN = Provenance(
    commit=None,
    uncommitted_changes=False,
    versions={},
    cpu="",
    graphics_driver="",
    policies={},
    reference=None,
    options={},
    code={},
)


def clear(folder: Path) -> None:
    """An earlier green report must not outlive a comparison that is refused."""
    if (folder / run_folder.EPISODES).exists() and (folder / run_folder.SUMMARY).exists():
        raise ResultsError(f"{folder} is a run folder, with a report of its own: name another")
    for name in (PAGE, MARKDOWN):
        (folder / name).unlink(missing_ok=True)


def write(result: Contrast | Ranking, folder: Path) -> Path:
    run = _ComparedRun(result)
    bodies = {
        MARKDOWN: summary_markdown(run).encode(errors="replace"),
        PAGE: report_html(run, Cards(run), None, lists_cases=True),
    }
    for name, body in bodies.items():
        with atomic_write(folder / name) as file:
            file.write(body)
    return folder / PAGE


class _ComparedRun(Run):
    is_imported = True

    def __init__(self, result: Contrast | Ranking) -> None:
        self._result, self.summary, self.records = result, _summary(result), {}
        self.designs, self.gates = self.summary.designs, self.summary.gates
        self.findings = list(self.summary.findings.values())
        self.table = _SampleTable(result.samples)

    @property
    def episode_count(self) -> int:
        return sum(cell.ok for cell in self.summary.cells)

    @property
    def decision(self) -> tuple[str, str]:
        result = self._result
        if isinstance(result, Contrast) and result.gate:
            tone = "green" if result.outcome == "holds" else "red"
            return tone, describe.decision(result)
        return "amber", "No decision: that takes a baseline, a candidate and --margin"


class _SampleTable(Table):
    def __init__(self, samples: Samples) -> None:
        self._samples = samples

    def values(self, column: Column) -> NDArray[Any]:
        return self._samples.pooled([p.name for p in self._samples.policies].index(column.arm))

    def seeds(self, column: Column) -> list[Any]:
        return self._pair_names

    @cached_property
    def _pair_names(self) -> list[str]:
        return self._samples.pair_names()


def _summary(result: Contrast | Ranking) -> Summary:
    policies, gates = result.samples.policies, []
    names, metric = [policy.name for policy in policies], policies[0].column
    order = result.order if isinstance(result, Ranking) else [0, 1]
    estimates = [
        _estimate(result, f"{metric} of {names[n]}", result.means[n], "mean", [n]) for n in order
    ]
    scores = [f"{names[n]}: {describe.shown(result.samples, result.means[n])}" for n in order]
    if isinstance(result, Ranking):
        question, verdict = f"How do the policies compare in {metric}?", f"{len(names)} policies"
        scores = [
            f"{score}, {rank_text(*result.ranks[n])}"
            for score, n in zip(scores, order, strict=True)
        ]
    else:
        question = f"Is {names[1]} no worse than {names[0]} in {metric}?"
        verdict = describe.shown(result.samples, result.difference, "+")
        operation = "difference" if result.samples.paired_by else "unpaired_difference"
        label = f"{metric} of {names[1]} minus {names[0]}"
        difference = _estimate(result, label, result.difference, operation, [1, 0], result.gate)
        if result.gate:
            gates = [GateEntry(**_entry("no_worse", [difference], result.gate))]
        else:
            estimates.insert(0, difference)
        for task in result.by_task:
            label = f"{task.task}: {metric} of {names[1]} minus {names[0]}"
            # An operation with no picture of its seeds, since the table holds all tasks' together.
            row = _estimate(
                result, label, task.difference, "difference_over_tiers", [1, 0], task.gate
            )
            if task.gate:
                gates.append(
                    GateEntry(**_entry(f"no_worse_on_task[{task.task}]", [row], task.gate))
                )
            else:
                estimates.append(row)
    sources = [f"{policy.name}: {policy.column} in {policy.sheet.source}" for policy in policies]
    if isinstance(result, Contrast) and result.samples.paired_by:
        sources.append(describe.pairs_text(result.samples))
    sentence = "; ".join(scores) + "."
    finding = FindingEntry(**_entry("evidence", estimates), verdict=verdict, sentence=sentence)
    finding.notes.extend(sources)
    limits = describe.limits(result)
    design = Design(NAME, [], names, [ONLY_LEVEL], [], question=question, limits=limits)
    return Summary(
        format=run_folder.FORMAT,
        exploratory=False,
        verdicts={NAME: verdict},
        problems=[],
        gates=gates,
        findings={NAME: finding},
        stages=[],
        cells=[
            CellEntry(NAME, "", name, ONLY_LEVEL, mean.n, 0, 0, 0, {metric: mean.point})
            for name, mean in zip(names, result.means, strict=True)
        ],
        designs={NAME: design},
        registrations={},
        rerun=Rerun({}, []),
        provenance=_UNKNOWN,
        finished=True,
        started="",
        duration_s=0.0,
    )


def _entry(name: str, estimates: list[EstimateEntry], gate: Gate | None = None) -> dict[str, Any]:
    return {
        "id": f"simgate compare::{name}",
        "status": describe.STATUS[gate.outcome] if gate else "passed",
        "selected": True,
        "experiment": NAME,
        "duration_s": 0.0,
        "estimates": estimates,
        **dict.fromkeys(["stage", "description", "message"], ""),
        **{empty: [] for empty in ("exact_checks", "films", "notes", "attachments")},
    }


def _estimate(
    result: Contrast | Ranking,
    label: str,
    interval: Interval,
    operation: str,
    sides: list[int],
    gate: Gate | None = None,
) -> EstimateEntry:
    policies = [result.samples.policies[side] for side in sides]
    columns = [Column(NAME, each.column, each.name, ONLY_LEVEL, interval.n) for each in policies]
    checks = [CheckEntry(label, gate.kind, [gate.bound], gate.outcome, None)] if gate else []
    recipe = IntervalRecipe(operation, columns, result.confidence)
    return estimate_entry(label, interval, result.confidence, recipe, checks, movers=[])
