"""Claims a run folder, or reopens one to resume it, and writes each record as it arrives."""

import json
import secrets
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import filelock

from pytest_simgate.design.design import Case
from pytest_simgate.plugin.attempt import Outcome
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


class Store:
    def __init__(self, path: Path, plan: Plan, *, resume: bool) -> None:
        self.folder = RunFolder(path)
        self.records: dict[Case, Record] = {}
        self._earlier: set[Case] = set()
        self._audited: set[Case] = set()
        if resume:
            self.folder.summary()
        else:
            path.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(path / LOCK, blocking=False)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise RunFolderError(f"another run is writing to {path}: choose another") from None
        try:
            if resume:
                self._reopen(plan)
            elif any(child.name != LOCK for child in path.iterdir()):
                raise RunFolderError(
                    f"{path} is not empty, and a run never overwrites: choose another "
                    "--simgate-dir, or add --simgate-resume to finish the run that is there"
                )
        except BaseException:
            self.release()
            raise
        self._episodes = (path / EPISODES).open("ab", buffering=0)

    def _reopen(self, plan: Plan) -> None:
        folder = self.folder
        summary = folder.summary()
        changed = provenance.differences(summary["provenance"], plan.provenance)
        for name in sorted({*summary["designs"], *plan.designs}):
            old = summary["designs"].get(name, {})
            new = json.loads(json.dumps(asdict(plan.designs[name]))) if name in plan.designs else {}
            if parts := [part for part in old | new if old.get(part) != new.get(part)]:
                changed.append(f"design: {name} differs in {', '.join(parts)}")
        if summary["exploratory"] != plan.exploratory:
            changed.append("design: only one of the two runs has --simgate-seeds")
        if changed:
            raise RunFolderError(
                f"cannot resume {folder.path}, since it would mix two different experiments. "
                "Start a new run, or undo:\n  " + "\n  ".join(changed[:20])
            )
        records = list(folder.records())
        errors = [record.line() for record in records if record.status != "ok"]
        self.records = {
            record.case: record
            for record in records
            if record.status == "ok"
            and (not record.trace_sha256 or folder.trace_path(record).exists())
        }
        (folder.path / MANIFEST).unlink(missing_ok=True)
        if errors:
            with (folder.path / EARLIER_ERRORS).open("a", encoding="utf-8") as file:
                file.writelines(errors)
        kept = "".join(record.line() for record in self.records.values())
        folder.write(folder.path / EPISODES, kept.encode())
        traced = [case for case, record in self.records.items() if record.trace_sha256]
        if plan.repeatable:
            self._audited = set(traced[:: len(traced) // AUDITED_CASES + 1])
        self._earlier = set(self.records) - self._audited

    def has_earlier_result(self, case: Case) -> bool:
        return case in self._earlier

    def add(self, case: Case, outcome: Outcome) -> str | None:
        """Keep a case's outcome. Returns a reason if the run cannot go on."""
        if case in self._audited:
            if outcome.get("trace_sha256") == self.records[case].trace_sha256:
                return None
            return (
                f"{case} was run again as an audit and gave another trace, so the stored episodes "
                "are stale or the episode is not repeatable: start a new run"
            )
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
        )
        if record.trace_sha256:
            self.folder.write(self.folder.trace_path(record), outcome["trace"])
        line = record.line().encode()
        if self._episodes.write(line) != len(line):
            raise OSError("the disk is full")
        self.records[case] = record
        return None

    def keep_attachments(self, outcome: Outcome) -> Outcome:
        entries = [self.folder.attach(*each) for each in outcome.get("attachments", [])]
        return {**outcome, "attachments": entries}

    def trace(self, record: Record) -> bytes | None:
        return self.folder.trace_path(record).read_bytes() if record.trace_sha256 else None

    def release(self) -> None:
        if hasattr(self, "_episodes"):
            self._episodes.close()
        (self.folder.path / LOCK).unlink(missing_ok=True)
        self._lock.release()
