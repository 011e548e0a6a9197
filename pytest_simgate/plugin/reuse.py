"""Which stored episodes may stand in for running them: only those that can be shown fresh.

- A resume is refused, with the difference, if the design, code, `--simgate-*` options, main
  libraries, CPU or graphics driver changed. Code is every file in each top-level project folder
  that collection imported from, and in the package of an in-process policy.
- Every episode runs again after a change to a file that collection or any episode opened, an option
  that a `conftest.py` adds, an installed package, or a project file of a kind that native code
  opens (safetensors, ONNX, HDF5, MJCF, URDF). So it does once an episode opens a file that none
  had.
- One episode runs again if its record or trace was edited or damaged, if its process had called a
  server, or if its policy is stochastic.

Files and connections are heard through Python. For what that misses, such as environment variables,
three stored cases of each cell and one more per hundred run again as an audit. It is a sample, so
it can miss a change that only a few seeds feel. Another trace stops the run and sets every stored
episode aside. So does another metric once episodes of that cell have been kept; before that, it
makes the rest run again. Metrics in the experiment's `timings` are exempt.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pytest_simgate.design.design import Case
from pytest_simgate.plugin.inputs import MODELS, is_unchanged, model_files
from pytest_simgate.plugin.journal import Journal, episode_digest
from pytest_simgate.plugin.plan import Plan
from pytest_simgate.results.record import Record
from pytest_simgate.results.run_folder import RunFolder

FEWEST_AUDITS, CASES_PER_FURTHER_AUDIT = 3, 100  # in each cell


class Stored(NamedTuple):
    record: Record
    folder: RunFolder
    digest: str


class Reuse:
    def __init__(self, plan: Plan, root: Path) -> None:
        self._plan, self._root = plan, root
        self.known_inputs = plan.inputs | model_files(root)
        self.stored: dict[Case, Stored] = {}
        self.inputs: list[tuple[str, str]] = []  # of those episodes
        self.doubts: Counter[str] = Counter()  # the others, by why they run again
        self.taken: Counter[Case] = Counter()  # by cell
        self.confirmed = 0
        self._reusable: set[Case] = set()
        self._first_audits: dict[Case, Case] = {}  # by cell

    def consider(self, folder: RunFolder, records: Iterable[Record]) -> None:
        journal = Journal.of(folder)
        doubt_of_all = self._doubt_of_all(journal)
        self.inputs += [] if doubt_of_all else journal.inputs
        for record in records:
            digest = None if doubt_of_all else _digest_on_disk(folder, record)
            if digest and digest in journal.episodes:
                self.stored[record.case] = Stored(record, folder, digest)
            elif digest in journal.served_episodes:
                self.doubts["they called a server, which may answer otherwise by now"] += 1
            else:
                self.doubts[doubt_of_all or "their record or trace is not as it was written"] += 1

    def _doubt_of_all(self, journal: Journal) -> str | None:
        if not self._plan.repeatable:
            return "a policy that samples cannot be checked against them"
        if not journal.inputs:
            return "the run folder does not say what they read"
        known = self.known_inputs
        inputs = dict.fromkeys(journal.inputs)
        changed = [name for name, was in inputs if not is_unchanged(name, was, known, self._root)]
        changed += [
            n for n in known if n.startswith(("option", MODELS)) and (n, known[n]) not in inputs
        ]
        return f"{changed[0]} changed" if changed else None

    def choose_audits(self) -> None:
        """A few of each cell, from its first to its last, run again and must come out the same."""
        cells = defaultdict(list)
        for step in self._plan.steps:
            if step.case and step.case in self.stored:
                cells[_cell(step.case)].append(step.case)
        for cell, cases in cells.items():
            gaps = FEWEST_AUDITS - 1 + len(cases) // CASES_PER_FURTHER_AUDIT
            audited = {cases[round(i * (len(cases) - 1) / gaps)] for i in range(gaps + 1)}
            self._reusable |= set(cases) - audited
            self._first_audits[cell] = cases[0]

    def waits_for(self, case: Case) -> Case | None:
        return self._first_audits[_cell(case)] if case in self._reusable else None

    def take(self, case: Case) -> Stored | None:
        if case not in self._reusable:
            return None
        self._reusable.remove(case)
        self.taken[_cell(case)] += 1
        return self.stored[case]

    def difference(self, again: Record) -> str | None:
        """How a case that ran again differs from its stored episode."""
        stored, design = self.stored[again.case].record, self._plan.designs[again.experiment]
        if stored.trace_sha256 != again.trace_sha256:
            return "trace"
        return next(iter(stored.other_metrics(again, ignoring=design.timings)), None)

    def is_past_mending(self, again: Record) -> bool:
        """Another metric may be a mere timing, so it is mended by running the rest again."""
        stored = self.stored[again.case].record
        return stored.trace_sha256 != again.trace_sha256 or _cell(again.case) in self.taken

    def give_up(self, why: str) -> None:
        if self._reusable:
            self.doubts[why] += len(self._reusable)
        self._reusable.clear()


def _cell(case: Case) -> Case:
    return case._replace(seed=0)


def _digest_on_disk(folder: RunFolder, record: Record) -> str | None:
    try:
        trace = folder.trace_path(record).read_bytes() if record.trace_sha256 else None
        is_whole = all((folder.path / each["source"]).is_file() for each in record.attachments)
        return episode_digest(record.line().encode(), trace) if is_whole else None
    except (OSError, ValueError, TypeError, KeyError):
        return None
