"""Claims a run folder, or reopens one to resume it, and writes each record as it arrives."""

import secrets
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import filelock

from pytest_simgate.atomic import PARTIAL_FILES
from pytest_simgate.design.design import Case
from pytest_simgate.file_names import file_name
from pytest_simgate.json_formats import json_data
from pytest_simgate.plugin import journal
from pytest_simgate.plugin.attempt import StepOutcome
from pytest_simgate.plugin.plan import Plan
from pytest_simgate.plugin.reuse import Reuse
from pytest_simgate.results import provenance
from pytest_simgate.results.describe import counted
from pytest_simgate.results.record import Record
from pytest_simgate.results.run_folder import (
    EARLIER_ERRORS,
    EPISODES,
    JOURNAL,
    LOCK,
    MANIFEST,
    REPLACED,
    RunFolder,
    RunFolderError,
)

_SHAPE_NO_EPISODE = ("methods", "timings", "starts_differ", "bounds", "titles", "decides")


def new_run_path(reports: Path, plan: Plan) -> Path:
    name = plan.steps[-1].experiment if plan.steps else "run"
    return reports / file_name(f"{datetime.now():%Y%m%d-%H%M%S}-{name}", f"-{secrets.token_hex(2)}")


def _require_same(folder: RunFolder, plan: Plan, keys: Iterable[str], refusal: str) -> None:
    summary = folder.summary()
    changed = provenance.differences(summary.provenance, plan.provenance, keys)
    for name in sorted({*summary.designs, *plan.designs}):
        old, new = (json_data(each.designs.get(name, {})) for each in (summary, plan))
        for design in (old, new):
            design["seeds"] = sorted(design.get("seeds", ()))
        parts = (part for part in old | new if part not in _SHAPE_NO_EPISODE)
        if differing := [part for part in parts if old.get(part) != new.get(part)]:
            changed.append(f"design: {name} differs in {', '.join(differing)}")
    if summary.exploratory != plan.exploratory:
        changed.append("design: only one of the two runs has --simgate-seeds")
    if changed:
        raise RunFolderError(
            "\n  ".join([f"{folder.path} {refusal}. What differs:", *changed[:20]])
        )


def _base_records(folder: RunFolder, plan: Plan) -> list[Record]:
    """The episodes of a stored run that the base alone decides."""
    refusal = "cannot serve as the baseline, so give a git ref instead"
    _require_same(folder, plan, provenance.BASE_MUST_MATCH, refusal)
    return [
        record
        for record in folder.records()
        if record.trace_sha256 and record.arm in plan.designs[record.experiment].baseline_arms
    ]


class Store:
    def __init__(
        self, path: Path, plan: Plan, root: Path, *, resume: bool, baseline: str | None
    ) -> None:
        self.folder = RunFolder(path)
        self.on_file: dict[Case, Record] = {}
        # What this run has run, or has shown fresh, in order. Gates read nothing else.
        self.records: dict[Case, Record] = {}
        self.arrivals: list[Record] = []
        self.reuse = Reuse(plan, root)
        self._is_stale = False
        self._remedy = "give a git ref as the baseline" if baseline else "resume again"
        self._inputs: set[tuple[str, str]] = set()
        self._retried: list[Record] = []
        if baseline:
            base = RunFolder(Path(baseline))
            self.reuse.consider(base, _base_records(base, plan))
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
            self._start_files()
        except BaseException:
            self.release()
            raise
        self.reuse.choose_audits()

    def _reopen(self) -> None:
        folder = self.folder
        records = list(folder.records())
        latest = {record.case: record for record in records}.values()
        self.on_file = {record.case: record for record in latest if record.status == "ok"}
        self.reuse.consider(folder, self.on_file.values())
        (folder.path / MANIFEST).unlink(missing_ok=True)
        for left_by_a_kill in list(folder.path.rglob(PARTIAL_FILES)):
            left_by_a_kill.unlink()
        self._set_aside(EARLIER_ERRORS, [record for record in records if record.status != "ok"])
        if (folder.path / EARLIER_ERRORS).exists():
            self._retried = list(folder.records(EARLIER_ERRORS))
        fresh = {case for case, each in self.reuse.stored.items() if each.folder == folder}
        self._retire(self.on_file.keys() - fresh)
        kept = {folder.trace_path(each) for each in self.on_file.values()}
        for unclaimed in set(folder.path.glob("traces/*/*.npz")) - kept:
            unclaimed.unlink()

    def _start_files(self) -> None:
        inputs = dict.fromkeys([*self.reuse.inputs, *self.reuse.known_inputs.items()])
        self._inputs.update(inputs)
        digests = (self.reuse.stored[case].digest for case in self.on_file)
        lines = [journal.input_lines(inputs), *map(journal.episode_line, digests)]
        self.folder.write(self.folder.path / JOURNAL, b"".join(lines))
        (self.folder.path / EPISODES).touch()

    def take_stored(self, case: Case) -> bool:
        """Take the case from the resumed run or the stored baseline, if it may be."""
        if not (stored := self.reuse.take(case)):
            return False
        if case in self.on_file:
            self._admit(stored.record)
        else:
            trace = stored.folder.trace_path(stored.record).read_bytes()
            self._append(replace(stored.record, attachments=[]), trace)
        return True

    def note_inputs(self, inputs: Mapping[str, str]) -> None:
        if new := [each for each in inputs.items() if each not in self._inputs]:
            self._inputs.update(new)
            self._run_the_rest_again(f"an episode now reads {new[0][0]}, which they did not")
            self._write(JOURNAL, journal.input_lines(new))

    def add(self, case: Case, outcome: StepOutcome) -> str | None:
        """Keep a case's outcome. Returns a reason if the run cannot go on."""
        if self._is_stale:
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
        if is_ok and case in self.reuse.stored:
            if what := self.reuse.difference(record):
                if self.reuse.is_past_mending(record):
                    return self._stop_as_stale(case, what)
                self._run_the_rest_again(f"{case} gave another {what} when run again")
            else:
                self.reuse.confirmed += 1
                if case in self.on_file:
                    self._admit(self.on_file[case])
                    return None
        if case in self.on_file:
            self._retire([case])
        self._append(record, outcome.get("trace"), outcome.get("called_a_server", False))
        return None

    def _run_the_rest_again(self, why: str) -> None:
        self.reuse.give_up(why)
        if len(self.on_file) > len(self.records):
            self._retire(self.on_file.keys() - self.records.keys())

    def _stop_as_stale(self, case: Case, what: str) -> str:
        self._is_stale = True
        self.reuse.give_up(f"{case} gave another {what} when run again")
        self.reuse.taken.clear()
        self._retire(list(self.on_file))
        self.records.clear()
        return (
            f"{case} was run again as an audit and did not give its stored {what}, so the stored "
            f"episodes are stale or do not repeat. None is kept: {self._remedy}, to run them all"
        )

    def _retire(self, cases: Collection[Case]) -> None:
        """Their records are set aside, and they count as not run."""
        retired = [self.on_file.pop(case) for case in sorted(cases)]
        self._set_aside(REPLACED, retired)
        kept = "".join(record.line() for record in self.on_file.values())
        self.folder.write(self.folder.path / EPISODES, kept.encode())
        for record in retired:
            self.folder.trace_path(record).unlink(missing_ok=True)

    def _set_aside(self, name: str, records: list[Record]) -> None:
        if records:
            self._write(name, "".join(record.line() for record in records).encode())

    def _append(self, record: Record, trace: bytes | None, called_a_server: bool = False) -> None:
        if trace:
            self.folder.write(self.folder.trace_path(record), trace)
        line = record.line().encode()
        digest = journal.episode_digest(line, trace)
        self._write(JOURNAL, journal.episode_line(digest, called_a_server=called_a_server))
        self._write(EPISODES, line)
        self.on_file[record.case] = record
        self._admit(record)

    def _admit(self, record: Record) -> None:
        self.records[record.case] = record
        self.arrivals.append(record)

    def _write(self, name: str, lines: bytes) -> None:
        with open(f"{self.folder.path}/{name}", "ab", buffering=0) as file:  # noqa: PTH123
            if file.write(lines) != len(lines):
                raise OSError("the disk is full")

    def keep_attachments(self, outcome: StepOutcome) -> StepOutcome:
        entries = [self.folder.attach(*each) for each in outcome.get("attachments", [])]
        return {**outcome, "attachments": entries}

    def trace(self, record: Record) -> bytes | None:
        return self.folder.trace_path(record).read_bytes() if record.trace_sha256 else None

    @property
    def notices(self) -> list[str]:
        found, reuse = [], self.reuse
        if taken := reuse.taken.total():
            found.append(
                f"REUSED: {counted(taken, 'stored episode')}. Their known inputs are unchanged, "
                f"and a sample of {reuse.confirmed} more ran again and came out the same."
            )
        for why, count in reuse.doubts.items():
            found.append(f"NOT REUSED: {counted(count, 'stored episode')}, since {why}.")
        if cases := list(dict.fromkeys(record.case for record in self._retried)):
            found.append(
                f"RETRIED: {counted(len(cases), 'case')} that had errored, such as {cases[0]}. "
                f"{EARLIER_ERRORS} has the errors. If they come with how an episode goes, "
                "trying again has biased the result."
            )
        return found

    def release(self) -> None:
        (self.folder.path / LOCK).unlink(missing_ok=True)
        self._lock.release()
