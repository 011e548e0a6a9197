"""Builds summary.json from the ledger. A step that has not ended is incomplete."""

from collections import defaultdict
from dataclasses import replace

import msgspec

from pytest_simgate.design.design import StageDesign
from pytest_simgate.plugin.ledger import CLEARED, Ledger
from pytest_simgate.plugin.plan import Step
from pytest_simgate.plugin.proof import Proof
from pytest_simgate.results.record import metric_means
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
    require_gates: bool | None,
    skipped_suites: str,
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
    proof = Proof(ledger, gates, cells, require_gates=require_gates, skipped_suites=skipped_suites)
    return Summary(
        format=FORMAT,
        exploratory=plan.exploratory,
        verdicts={name: each.verdict for name, each in findings.items() if each.verdict},
        problems=proof.problems,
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
        notices=[
            *proof.notices,
            *ledger.store.notices,
            *(host.notice for host in ledger.hosts if host.why_lost),
        ],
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
        stage=step.stage.partition("/")[2],
        description=step.description,
        message=outcome["message"],
        duration_s=outcome.get("duration_s", 0.0),
        **vars(measured),
        attachments=outcome.get("attachments", []),
        passed_despite=outcome.get("not_held", []) if outcome["status"] == "passed" else [],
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
    of_stage = (
        stage.seed_count if halt and halt.state == "stopped" else ledger.seed_count(stage.key)
    )
    by_cell = defaultdict(list)
    for case in ledger.plan.designs[stage.experiment].cases(stage):
        if record := ledger.store.on_file.get(case):
            by_cell[case.arm, case.tier].append(record)
    cells = []
    for arm, tier in stage.cells:
        records = by_cell[arm, tier]
        needed = ledger.stopped_cells.get((stage.experiment, arm, tier), of_stage)
        counted = [record for record in records if record.status == "ok"]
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
                means=metric_means(counted),
            )
        )
    return cells
