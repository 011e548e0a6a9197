"""The one place that knows what has ended, and so what each step may do next."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from pytest_simgate.design.design import Case, StageDesign, stage_ancestry
from pytest_simgate.plugin.attempt import Brief, StepOutcome
from pytest_simgate.plugin.hosts import Host
from pytest_simgate.plugin.plan import CONDITION_PHASE, Plan, Step
from pytest_simgate.plugin.store import Store
from pytest_simgate.results.describe import counted

CLEARED = ("passed", "skipped")


class Halt(NamedTuple):
    """Why a stage does not run."""

    state: str  # "skipped" where its condition was false, else "stopped"
    reason: str


class Ledger:
    def __init__(self, plan: Plan, store: Store) -> None:
        self.plan, self.store = plan, store
        self.ancestry = stage_ancestry(plan.designs)
        stages = {stage.key: stage for design in plan.designs.values() for stage in design.stages}
        self.stages = {key: stages[key] for key in self.ancestry}  # in running order
        self.outcomes: dict[str, StepOutcome] = {}  # of every ended step but the cases
        self.abort_reason: str | None = None
        self.hosts: list[Host] = []  # those reached by ssh
        self._seed_counts = {key: stage.seed_count for key, stage in self.stages.items()}
        self.stopped_cells: dict[tuple[str, str, str], int] = {}  # and the seeds that each had
        self._open: dict[str, Counter[int]] = {key: Counter() for key in self.stages}
        self._open_cases = {step.case for step in plan.steps if step.case}
        self._ended: set[str] = set()
        self._cancelled: set[str] = set()
        self._excused: dict[str, StepOutcome] = {}  # steps told not to run, and how they then end
        self._by_kind: dict[tuple[str, str], list[Step]] = defaultdict(list)
        for step in plan.steps:
            self._open[step.stage][step.phase] += 1
            self._by_kind[step.stage, step.kind].append(step)
        # Settled once a stage may start, and then asked for each of its cases and gates.
        self._halts: dict[str, Halt | None] = {}
        self._lacking: dict[tuple[str, int], tuple[list[str], list[str]]] = {}
        self._records_sent: Counter[object] = Counter()  # by reader
        # A reason lets one gate go on, so those that could claim it take turns.
        self._reasons = dict(plan.reasons)
        self._turn_after: dict[str, str] = {}
        for name in plan.reasons:
            sharing = (s.id for s in plan.steps if s.kind == "gate" and name in (s.title, s.name))
            self._turn_after |= {later: earlier for earlier, later in pairwise(sharing)}

    @property
    def open_step_count(self) -> int:
        return len(self.plan.steps) - len(self._ended)

    def has_ended(self, step_id: str) -> bool:
        return step_id in self._ended

    def is_ready(self, step: Step) -> bool:
        return (
            self._has_reached(step.stage, step.phase)
            and self._leader_of(step) not in self._open_cases
            and not (step.case and self.store.reuse.waits_for(step.case) in self._open_cases)
            and (step.id not in self._turn_after or self._turn_after[step.id] in self._ended)
        )

    def _has_reached(self, key: str, phase: int) -> bool:
        is_first = min(self._open[key], default=phase) >= phase
        return is_first and not any(self._open[older] for older in self.ancestry[key])

    def brief(self, step: Step, reader: object = None) -> Brief:
        """Tell a ready step whether to run, and hand it any records that `reader` lacks."""
        if excused := self._excused.get(step.id):  # it was briefed before, on a worker now gone
            return {"skip": excused["message"]}
        if excuse := self._excuse(step):
            status = "skipped" if excuse.state == "skipped" else "incomplete"
            self._excused[step.id] = {"status": status, "message": excuse.reason, "excused": True}
            return {"skip": excuse.reason}
        if leader := self._leader_of(step):
            record = self.store.records.get(leader)
            if not record or record.status != "ok":
                return {"fail": f"this case follows {leader}, which has no result"}
            return {"leader": {"metrics": record.metrics, "trace": self.store.trace(record)}}
        return {} if step.case else self._evidence(step, reader)

    def cancel(self, step: Step) -> Brief:
        """Release a waiting step of a run that is being cut short. It stays unfinished."""
        self._cancelled.add(step.id)
        return {"skip": "the run was cut short"}

    def end(self, step: Step, outcome: StepOutcome) -> None:
        """Only a step's first outcome counts."""
        if step.id in self._ended or step.id in self._cancelled:
            return
        self._ended.add(step.id)
        self._open[step.stage] -= Counter([step.phase])
        self._open_cases.discard(step.case)
        excused = self._excused.pop(step.id, None)
        self.store.note_inputs(outcome.get("inputs", {}))
        if outcome.get("used_reason"):
            del self._reasons[self._reason_key(step)]
        if outcome.get("fatal"):
            self.abort_reason = self.abort_reason or outcome["message"]
        if not step.case:
            self.outcomes[step.id] = excused or self.store.keep_attachments(outcome)
        elif not excused and not outcome.get("fatal"):
            self.abort_reason = self.store.add(step.case, outcome) or self.abort_reason
        # After an error no later look could pass, so the seeds stop here too.
        if step.kind == "look" and not excused:
            running = outcome.get("running", [])
            for cell in set(self.stages[step.stage].cells) - set(map(tuple, running)):
                self.stopped_cells.setdefault((step.experiment, *cell), step.seed_count)
            if not running:
                self._seed_counts[step.stage] = step.seed_count

    def seed_count(self, key: str) -> int:
        """How many seeds the stage uses, as far as is known."""
        return 0 if self.halt(key) else self._seed_counts[key]

    def halt(self, key: str) -> Halt | None:
        if key in self._halts:
            return self._halts[key]
        halt = None if self.plan.side_run else self._find_halt(key)
        if self._has_reached(key, CONDITION_PHASE + 1):
            self._halts[key] = halt
        return halt

    def _find_halt(self, key: str) -> Halt | None:
        for parent in self.stages[key].after:
            if (inherited := self.halt(parent)) and inherited.state == "stopped":
                return inherited
            for gate in self._by_kind[parent, "gate"]:
                status = self.outcomes.get(gate.id, {}).get("status", "passed")
                if status not in CLEARED:
                    return Halt("stopped", f"stopped, since {gate.name} is {status}")
        for condition in self._by_kind[key, "condition"]:
            outcome = self.outcomes.get(condition.id)
            if outcome and outcome["status"] != "passed":
                return Halt("stopped", f"stopped, since the condition of {key} has no result")
            if outcome and not outcome["holds"]:
                return Halt("skipped", f"the condition of stage {key} is false")
        return None

    def steps(self, key: str, kind: str) -> list[Step]:
        return self._by_kind[key, kind]

    def _leader_of(self, step: Step) -> Case | None:
        leader = step.case and self.plan.designs[step.experiment].follows.get(step.case.arm)
        return step.case._replace(arm=leader) if step.case and leader else None

    def _excuse(self, step: Step) -> Halt | None:
        if self.abort_reason:
            return Halt("stopped", "the run was stopped")
        if step.kind == "verdict":
            return self._why_no_verdict(step)
        if halt := self.halt(step.stage):
            return halt
        if step.kind == "gate":
            halts = (self.halt(stage.key) for stage in self._needed(step))
            return next((halt for halt in halts if halt and halt.state == "stopped"), None)
        if step.kind == "look" and step.seed_count > (used := self._seed_counts[step.stage]):
            return Halt("skipped", f"not needed: the experiment stopped at {used} seeds")
        if step.case and (had := self.stopped_cells.get((step.experiment, *step.case[2:]))):
            return Halt("skipped", f"not needed: its cell stopped at {had} seeds")
        if step.case and self.store.take_stored(step.case):
            return Halt("skipped", "taken from the earlier run")
        return None

    def _why_no_verdict(self, step: Step) -> Halt | None:
        if self.plan.exploratory:
            return Halt("skipped", "an exploratory run issues no verdict")
        if not any(self.seed_count(stage.key) for stage in self._needed(step) if stage.cells):
            return Halt("stopped", f"no verdict: no episode of {step.experiment} ran")
        keys = [*self.ancestry[step.stage], step.stage]
        gaps = [self._gap(step, [self.stages[key] for key in keys]), self._unheard_gate(keys)]
        for key in keys:
            for earlier in (*self._by_kind[key, "condition"], *self._by_kind[key, "gate"]):
                outcome = self.outcomes[earlier.id]
                answers = ("passed", "failed", "inconclusive") if earlier.name else ("passed",)
                if outcome["status"] not in answers and not outcome.get("excused"):
                    gaps.append(f"{earlier.title} has no result")
        return next((Halt("stopped", f"no verdict: {gap}") for gap in gaps if gap), None)

    def _needed(self, step: Step) -> list[StageDesign]:
        """The stages whose every case a gate needs, by the design and not by what was collected."""
        return self.plan.designs[step.experiment].judged_in(step.stage)

    def gap_in(self, experiment: str) -> str | None:
        stages = self.plan.designs[experiment].stages
        return self._gap_of({stage.key: self.seed_count(stage.key) for stage in stages})

    def _gap(self, step: Step, stages: Iterable[StageDesign]) -> str | None:
        return self._gap_of({stage.key: self._visible_seeds(step, stage.key) for stage in stages})

    def _gap_of(self, seed_counts: dict[str, int]) -> str | None:
        """Of stages whose cases, on that many seeds, have all ended."""
        lacking = [self._lacking_in(*each) for each in seed_counts.items() if each[1]]
        gaps = [
            f"{counted(sum(map(len, lists)), 'needed case')} {verb}, such as {first}"
            for verb, *lists in zip(("errored", "did not run"), *lacking, strict=True)
            if (first := next((cases[0] for cases in lists if cases), None))
        ]
        return "; ".join(gaps) or None

    def _lacking_in(self, key: str, seed_count: int) -> tuple[list[str], list[str]]:
        if (key, seed_count) not in self._lacking:
            errored, absent = self._lacking[key, seed_count] = [], []
            stage = self.stages[key]
            cases = self.plan.designs[stage.experiment].cases(stage, seed_count)
            for index, case in enumerate(cases):
                had = self.stopped_cells.get((case.experiment, case.arm, case.tier), seed_count)
                if index // len(stage.cells) >= had:
                    continue
                if not (record := self.store.records.get(case)):
                    absent.append(str(case))
                elif record.status != "ok":
                    errored.append(f"{case} ({' '.join(str(record.error).split())[:400]})")
        return self._lacking[key, seed_count]

    def _unheard_gate(self, keys: list[str]) -> str | None:
        unheard = [gate.name for gate in self.plan.deselected_gates if gate.stage in keys]
        return f"the gate {unheard[0]} was deselected or left out" if unheard else None

    def _visible_seeds(self, step: Step, key: str) -> int:
        if key == step.stage and step.kind in ("condition", "look"):
            return step.seed_count
        return self.seed_count(key)

    def _evidence(self, step: Step, reader: object) -> Brief:
        ancestors = self.ancestry[step.stage]
        keys = [*ancestors, step.stage]
        seed_counts = {key: self._visible_seeds(step, key) for key in keys}
        earlier = keys if step.kind == "verdict" else ancestors
        unsent = self.store.arrivals[self._records_sent[reader] :]
        self._records_sent[reader] += len(unsent)
        brief: dict[str, Any] = {
            "seed_counts": seed_counts,
            "stopped_cells": [(*cell, count) for cell, count in self.stopped_cells.items()],
            "records": json.dumps([vars(each) for each in unsent]),
            "reason": self._reasons.get(self._reason_key(step)) if step.kind == "gate" else None,
            "failing_gates": [
                gate.name
                for key in earlier
                for gate in self._by_kind[key, "gate"]
                if self.outcomes[gate.id]["status"] in ("failed", "inconclusive")
            ],
        }
        if step.kind in ("gate", "look"):
            waited_on = [key for key in ancestors if self._is_behind(step.stage, key)]
            if gap := self._gap(step, self._needed(step)) or self._unheard_gate(waited_on):
                brief["fail"] = gap
        return brief

    def _is_behind(self, key: str, ancestor: str) -> bool:
        """Whether `ancestor`'s gates guard this stage, rather than only run before it."""
        return any(p == ancestor or ancestor in self.ancestry[p] for p in self.stages[key].after)

    def _reason_key(self, step: Step) -> str:
        return step.title if step.title in self._reasons else step.name
