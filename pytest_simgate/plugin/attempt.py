"""One item's run: what the ledger told it, what it produced, and the outcome that goes back."""

from dataclasses import dataclass, field
from typing import Any

import pytest

from pytest_simgate.json_formats import json_data
from pytest_simgate.plugin.plan import Plan, Step
from pytest_simgate.results import traces
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.results.recorder import Leader, Recorder
from pytest_simgate.results.table import Table
from pytest_simgate.results.view import Results

Brief = dict[str, Any]  # `skip` or `fail` with a reason, or else the data the step may read
StepOutcome = dict[str, Any]


@dataclass
class Attempt:
    step: Step
    brief: Brief
    plan: Plan
    table: Table  # all the records that this process has been sent
    recorder: Recorder | None = None
    results: Results | None = None
    attachments: list[tuple[str, str, str, bytes]] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)
    # The first thing that went wrong. It outlives a rerun, so a flaky pass never counts.
    setback: tuple[str, str] | None = None  # status, message
    duration_s: float = 0.0

    def new_recorder(self) -> Recorder:
        self.recorder = Recorder(self.plan.designs[self.step.experiment].bounds)
        return self.recorder

    def leader(self) -> Leader | None:
        if not (leader := self.brief.get("leader")):
            return None
        return Leader(leader["metrics"], traces.unpack(leader["trace"]) if leader["trace"] else {})

    def new_results(self) -> Results:
        """It sees only the stages and seeds in its brief, whatever else the table holds."""
        return Results(
            self.step.experiment,
            self.plan.designs[self.step.experiment].cells_judged_in(self.step.stage),
            Evidence(self.table, waives_checks=self.plan.side_run),
            self.brief["seed_counts"],
            self.brief["failing_gates"],
            self.brief["reason"],
            self.step.title,
            {(name, arm, tier): n for name, arm, tier, n in self.brief["stopped_cells"]},
        )

    def outcome(self) -> StepOutcome:
        status, message = self.setback or ("passed", "")
        outcome = {
            "status": status,
            "message": message.encode(errors="backslashreplace").decode(),
            "duration_s": round(self.duration_s, 4),
            "attachments": self.attachments,
            **self.extra,
        }
        if self.results:
            evidence = self.results.evidence
            outcome["measured"] = json_data(evidence.measured())
            outcome["arms_read"] = sorted(evidence.arms_read)
            outcome["used_reason"] = evidence.used_reason
            outcome["not_held"] = [c.claim for c in evidence.checks if c.outcome != "holds"]
        if self.recorder:
            outcome["task"] = self.recorder.task
        if self.recorder and not self.setback:
            outcome["metrics"] = self.recorder.metrics
            if trace := self.recorder.arrays:
                outcome["trace"] = traces.pack(trace)
                outcome["trace_sha256"] = traces.trace_sha256(trace)
                outcome["start_sha256"] = traces.start_sha256(trace)
        return outcome


ATTEMPT = pytest.StashKey[Attempt]()
