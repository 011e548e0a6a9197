"""Builds summary.json from the ledger. A step that has not ended is incomplete."""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean

import msgspec

from pytest_simgate.design.design import StageDesign
from pytest_simgate.plugin.ledger import CLEARED, Ledger
from pytest_simgate.plugin.plan import Step
from pytest_simgate.results.run_folder import FORMAT
from pytest_simgate.results.summary import (
    CellEntry,
    FindingEntry,
    GateEntry,
    LookEntry,
    Measured,
    Provenance,
    StageEntry,
    Summary,
)


def summarise(
    ledger: Ledger,
    *,
    require_gates: bool,
    provenance: Provenance,
    finished: bool,
    started: str,
    duration_s: float,
) -> Summary:
    plan = ledger.plan
    gates = [_gate(ledger, step) for step in plan.steps if step.kind == "gate"]
    gates += [
        replace(_gate(ledger, step), selected=False, message="deselected")
        for step in plan.deselected_gates
    ]
    findings = {s.experiment: _finding(ledger, s) for s in plan.steps if s.kind == "verdict"}
    cells = [cell for stage in ledger.stages.values() for cell in _cells(ledger, stage)]
    return Summary(
        format=FORMAT,
        exploratory=plan.exploratory,
        verdicts={name: each.verdict for name, each in findings.items() if each.verdict},
        problems=_problems(ledger, gates, cells, require_gates),
        gates=gates,
        findings=findings,
        stages=[_stage(ledger, stage) for stage in ledger.stages.values()],
        cells=cells,
        designs=plan.designs,
        registrations=plan.registrations,
        rerun=plan.rerun,
        provenance=provenance,
        finished=finished,
        started=started,
        duration_s=duration_s,
    )


def _gate(ledger: Ledger, step: Step) -> GateEntry:
    outcome = ledger.outcomes.get(step.id, {"status": "incomplete", "message": "it never ran"})
    if ledger.abort_reason and outcome["status"] in CLEARED:
        outcome = {**outcome, "status": "incomplete", "message": "the run was stopped"}
    sent = outcome.get("measured")
    measured = msgspec.convert(sent, Measured) if sent else Measured([], [], [], [])
    return GateEntry(
        id=step.id,
        status=outcome["status"],
        selected=True,
        experiment=step.experiment,
        stage=ledger.stages[step.stage].name,
        description=step.description,
        message=outcome["message"],
        duration_s=outcome.get("duration_s", 0.0),
        **vars(measured),
        attachments=outcome.get("attachments", []),
    )


def _finding(ledger: Ledger, step: Step) -> FindingEntry:
    gate = _gate(ledger, step)
    issued = ledger.outcomes[step.id].get("verdict") if gate.status == "passed" else None
    verdict, sentence = issued or (None, "")
    return FindingEntry(**vars(gate), verdict=verdict, sentence=sentence)


def _stage(ledger: Ledger, stage: StageDesign) -> StageEntry:
    halt = ledger.halt(stage.key)
    looks = [(look, ledger.outcomes.get(look.id, {})) for look in ledger.steps(stage.key, "look")]
    return StageEntry(
        experiment=stage.experiment,
        name=stage.name,
        state=halt.state if halt else "ran",
        reason=halt.reason if halt else "",
        seeds_used=ledger.seed_count(stage.key),
        condition=next((_gate(ledger, s) for s in ledger.steps(stage.key, "condition")), None),
        looks=[
            msgspec.convert({**outcome, "seeds": look.seed_count}, LookEntry)
            for look, outcome in looks
            if "gates" in outcome
        ],
    )


def _cells(ledger: Ledger, stage: StageDesign) -> list[CellEntry]:
    halt = ledger.halt(stage.key)
    needed = stage.seed_count if halt and halt.state == "stopped" else ledger.seed_count(stage.key)
    by_cell = defaultdict(list)
    for case in ledger.plan.designs[stage.experiment].cases(stage):
        if record := ledger.store.records.get(case):
            by_cell[case.arm, case.tier].append(record)
    cells = []
    for arm, tier in stage.cells:
        records = by_cell[arm, tier]
        counted = [record for record in records if record.status == "ok"]
        values = defaultdict(list)
        for record in counted:
            for metric, value in record.metrics.items():
                values[metric].append(value)
        cells.append(
            CellEntry(
                experiment=stage.experiment,
                stage=stage.name,
                arm=arm,
                tier=tier,
                ok=len(counted),
                errors=len(records) - len(counted),
                missing=max(needed - len(records), 0),
                not_needed=stage.seed_count - max(needed, len(records)),
                means={metric: fmean(each) for metric, each in values.items()},
            )
        )
    return cells


def _problems(
    ledger: Ledger, gates: list[GateEntry], cells: list[CellEntry], require_gates: bool
) -> list[str]:
    """Each reason why the run is not green. The exit status is 0 only when there is none."""
    problems = [ledger.abort_reason] if ledger.abort_reason else []
    for status in ("failed", "inconclusive", "incomplete"):
        if count := sum(gate.selected and gate.status == status for gate in gates):
            problems.append(f"{_counted(count, 'gate')} {status}")
    if errors := sum(cell.errors for cell in cells):
        problems.append(f"{_counted(errors, 'case')} errored")
    if unfinished := ledger.open_step_count:
        problems.append(f"the run ended with {_counted(unfinished, 'item')} still to go")
    for step in ledger.plan.steps:
        outcome = ledger.outcomes.get(step.id, {"status": "passed"})
        broke = outcome["status"] not in CLEARED and not outcome.get("excused")
        if broke and step.kind in ("verdict", "condition") and not problems:
            problems.append(f"the {step.kind} of {step.stage} has no result: {outcome['message']}")
    if require_gates and (deselected := len(ledger.plan.deselected_gates)):
        problems.append(f"{_counted(deselected, 'gate')} deselected under --simgate-require-gates")
    if require_gates and ledger.plan.exploratory:
        problems.append("the run is exploratory under --simgate-require-gates")
    if ledger.plan.side_run:
        problems.append("a side run can never stand in for a real one")
    return problems


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
