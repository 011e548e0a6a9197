"""A run folder, read once and indexed for every report."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pytest_simgate.design.design import Case
from pytest_simgate.results.record import Attachment
from pytest_simgate.results.run_folder import RunFolder, RunFolderError
from pytest_simgate.results.summary import GateEntry
from pytest_simgate.results.table import Table

STATUSES = ("failed", "inconclusive", "incomplete", "passed", "skipped")  # most urgent first
_STORED_ATTACHMENT = re.compile(r"attachments/[0-9a-f]+\.\w+")


class Media(NamedTuple):
    """A picture, video or other file that the run folder holds."""

    name: str
    type: str
    path: Path


class Run:
    is_imported = False  # results of another tool, of which only the outcomes are known

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.summary = folder.summary()
        self.records = {record.case: record for record in folder.records()}
        self.designs = self.summary.designs
        self.gates = sorted(self.summary.gates, key=_urgency)
        self.findings = list(self.summary.findings.values())
        self.table = Table(self.designs, self.records.values())

    @property
    def title(self) -> str:
        names = list(self.designs)
        return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")

    @property
    def episode_count(self) -> int:
        return len(self.records)

    @property
    def decision(self) -> tuple[str, str]:
        """The tone (green, red or amber) and the sentence. Only a whole run is called green."""
        if problems := self.summary.problems:
            return "red", f"Not green: {'; '.join(problems)}"
        if self.summary.exploratory:
            return "amber", f"Exploratory, so no decision. Gates: {tally(self.gates)}"
        is_whole = self.summary.finished and all(gate.selected for gate in self.gates)
        if not is_whole or not any(gate.status == "passed" for gate in self.gates):
            return "amber", f"No decision. Gates: {tally(self.gates)}"
        return "green", f"Green. Gates: {tally(self.gates)}"

    @property
    def limits(self) -> list[str]:
        """What the run cannot say. A limit of one experiment among several bears its name."""
        owners = defaultdict(list)
        for name, design in self.designs.items():
            for limit in design.limits:
                owners[limit].append(name)
        has_one_owner = len({name for names in owners.values() for name in names}) == 1
        return [
            limit if has_one_owner or len(names) > 1 else f"{names[0]}: {limit}"
            for limit, names in owners.items()
        ]

    def attachments(self, entries: Iterable[Attachment]) -> list[Media]:
        media = []
        for entry in entries:
            # A stranger's run must not pull this machine's files into a page that gets shared.
            if not _STORED_ATTACHMENT.fullmatch(entry["source"]):
                raise RunFolderError(
                    f"the attachment {entry['source']!r} is not in {self.folder.path}/attachments: "
                    "restore the run folder"
                )
            media.append(Media(entry["name"], entry["type"], self.folder.path / entry["source"]))
        return media

    def metric_texts(self, case: Case) -> dict[str, str]:
        """A case's metrics. Labels have room for few, so the most estimated come first."""
        metrics = self.records[case].metrics
        names = sorted(metrics, key=lambda name: -self._uses[case.experiment, name])
        return {name: metric_text(metrics[name]) for name in names}

    @cached_property
    def _uses(self) -> Counter[tuple[str, str]]:
        estimates = (each for gate in (*self.gates, *self.findings) for each in gate.estimates)
        columns = (column for each in estimates for column in each.recipe.columns)
        return Counter((column.experiment, column.metric) for column in columns)

    def trace_sha256(self, case: Case) -> str | None:
        record = self.records.get(case)
        return record.trace_sha256 if record else None


def _urgency(gate: GateEntry) -> tuple[bool, int, bool]:
    """Within a status, a bound on an interval tells a reader more than an exact check does."""
    has_bound = any(estimate.checks for estimate in gate.estimates)
    return not gate.selected, STATUSES.index(gate.status), not has_bound


def tally(gates: Iterable[GateEntry]) -> str:
    counts = Counter(gate.status if gate.selected else "deselected" for gate in gates)
    return ", ".join(f"{count} {status}" for status, count in counts.items()) or "none"


def md5(text: str) -> str:
    """The hash that Allure derives its ids with."""
    return hashlib.md5(text.encode(errors="replace"), usedforsecurity=False).hexdigest()


def metric_text(value: bool | float) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else f"{value:.4g}"
