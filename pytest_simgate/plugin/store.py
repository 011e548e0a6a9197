"""Claims a run folder, or reopens one to resume it, and writes each record as it arrives."""

import secrets
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import filelock

from pytest_simgate.atomic import PARTIAL_FILES
from pytest_simgate.design.design import Case
from pytest_simgate.json_formats import json_data
from pytest_simgate.plugin.attempt import StepOutcome
from pytest_simgate.plugin.plan import Plan
from pytest_simgate.results import provenance
from pytest_simgate.results.record import Record
from pytest_simgate.results.run_folder import (
    EARLIER_ERRORS,
    EPISODES,
    LOCK,
    MANIFEST,
    RunFolder,
    RunFolderError,
)

AUDITED_CASES = 3


def new_run_path(reports: Path, plan: Plan) -> Path:
    name = plan.steps[-1].experiment if plan.steps else "run"
    return reports / f"{datetime.now():%Y%m%d-%H%M%S}-{name}-{secrets.token_hex(2)}"


def _require_same(folder: RunFolder, plan: Plan, keys: Iterable[str], refusal: str) -> None:
    summary = folder.summary()
    changed = provenance.differences(summary.provenance, plan.provenance, keys)
    for name in sorted({*summary.designs, *plan.designs}):
        old, new = (json_data(each.designs.get(name, {})) for each in (summary, plan))
        if parts := [part for part in old | new if old.get(part) != new.get(part)]:
            changed.append(f"design: {name} differs in {', '.join(parts)}")
    if summary.exploratory != plan.exploratory:
        changed.append("design: only one of the two runs has --simgate-seeds")
    if changed:
        raise RunFolderError(
            "\n  ".join([f"{folder.path} {refusal}. What differs:", *changed[:20]])
        )


def _base_records(folder: RunFolder, plan: Plan) -> dict[Case, Record]:
    """The episodes of a stored run that the base alone decides."""
    refusal = "cannot serve as the baseline, so give a git ref instead"
    _require_same(folder, plan, provenance.BASE_MUST_MATCH, refusal)
    return {
        record.case: record
        for record in folder.records()
        if record.trace_sha256 and record.arm in plan.designs[record.experiment].baseline_arms
    }


class Store:
    def __init__(self, path: Path, plan: Plan, *, resume: bool, baseline: str | None) -> None:
        self.folder = RunFolder(path)
        self.records: dict[Case, Record] = {}
        self._baseline = RunFolder(Path(baseline or path))
        self._earlier = _base_records(self._baseline, plan) if baseline else {}
        if resume:
            refusal = "cannot be resumed, so undo the change or start a new run"
            _require_same(self.folder, plan, provenance.MUST_MATCH, refusal)
        path.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(path / LOCK, blocking=False)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise RunFolderError(f"another run is writing to {path}: choose another") from None
        try:
            if resume:
                self._reopen()
            elif any(child.name != LOCK for child in path.iterdir()):
                raise RunFolderError(
                    f"{path} is not empty, and a run never overwrites: choose another "
                    "--simgate-dir, or add --simgate-resume to finish the run that is there"
                )
        except BaseException:
            self.release()
            raise
        self._episodes = (path / EPISODES).open("ab", buffering=0)
        # Earlier episodes are trusted only if a few of them come out the same again.
        self._earlier |= self.records
        traced = sorted(case for case, record in self._earlier.items() if record.trace_sha256)
        one_per_tier = {(case.experiment, case.tier): case for case in reversed(traced)}
        audited = {*traced[:: len(traced) // AUDITED_CASES + 1], *one_per_tier.values()}
        self._audited = audited if plan.repeatable else set()

    def _reopen(self) -> None:
        folder = self.folder
        records = list(folder.records())
        self.records = {
            record.case: record
            for record in records
            if record.status == "ok"
            and (not record.trace_sha256 or folder.trace_path(record).exists())
        }
        (folder.path / MANIFEST).unlink(missing_ok=True)
        for left_by_a_kill in list(folder.path.rglob(PARTIAL_FILES)):
            left_by_a_kill.unlink()
        if errors := [record.line() for record in records if record.status != "ok"]:
            with (folder.path / EARLIER_ERRORS).open("a", encoding="utf-8") as file:
                file.writelines(errors)
        kept = "".join(record.line() for record in self.records.values())
        folder.write(folder.path / EPISODES, kept.encode())

    @property
    def has_earlier_episodes(self) -> bool:
        return bool(self._earlier)

    def reuse(self, case: Case) -> bool:
        """Take the case from the resumed run or the stored baseline, if it is there."""
        if case not in self._earlier or case in self._audited:
            return False
        if case not in self.records:
            record = replace(self._earlier[case], attachments=[])
            self._append(record, self._baseline.trace_path(record).read_bytes())
        return True

    def add(self, case: Case, outcome: StepOutcome) -> str | None:
        """Keep a case's outcome. Returns a reason if the run cannot go on."""
        if (
            case in self._audited
            and outcome.get("trace_sha256") != self._earlier[case].trace_sha256
        ):
            return (
                f"{case} was run again as an audit and did not give its stored trace, so the "
                "stored episodes are stale or do not repeat: start a new run"
            )
        if case in self.records:
            return None
        is_ok = outcome["status"] == "passed"
        record = Record(
            *case,
            status="ok" if is_ok else "error",
            metrics=outcome.get("metrics", {}),
            trace_sha256=outcome.get("trace_sha256"),
            start_sha256=outcome.get("start_sha256"),
            error=None if is_ok else outcome["message"],
            duration_s=outcome.get("duration_s", 0.0),
            attachments=self.keep_attachments(outcome)["attachments"],
            task=outcome.get("task"),
        )
        self._append(record, outcome.get("trace"))
        return None

    def _append(self, record: Record, trace: bytes | None) -> None:
        if trace:
            self.folder.write(self.folder.trace_path(record), trace)
        line = record.line().encode()
        if self._episodes.write(line) != len(line):
            raise OSError("the disk is full")
        self.records[record.case] = record

    def keep_attachments(self, outcome: StepOutcome) -> StepOutcome:
        entries = [self.folder.attach(*each) for each in outcome.get("attachments", [])]
        return {**outcome, "attachments": entries}

    def trace(self, record: Record) -> bytes | None:
        return self.folder.trace_path(record).read_bytes() if record.trace_sha256 else None

    def release(self) -> None:
        if hasattr(self, "_episodes"):
            self._episodes.close()
        (self.folder.path / LOCK).unlink(missing_ok=True)
        self._lock.release()
