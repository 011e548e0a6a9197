"""A run folder, read once and indexed for every report."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pytest_simgate.design.design import Case
from pytest_simgate.results import commands
from pytest_simgate.results.describe import (
    by_urgency,
    cell_title,
    decision,
    explain_gate,
    metric_text,
)
from pytest_simgate.results.record import Attachment
from pytest_simgate.results.run_folder import RunFolder, RunFolderError
from pytest_simgate.results.summary import GateEntry
from pytest_simgate.results.table import Table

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
        self.gates = by_urgency(self.summary.gates)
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
        return decision(self.summary)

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
        """A case's metrics. Labels have room for few, so success and the most estimated lead."""
        metrics = self.records[case].metrics
        names = sorted(metrics, key=lambda name: -self._uses[case.experiment, name])
        names.sort(key=lambda name: name != "success")
        return {name: metric_text(metrics[name]) for name in names}

    @cached_property
    def _uses(self) -> Counter[tuple[str, str]]:
        estimates = (each for gate in (*self.gates, *self.findings) for each in gate.estimates)
        columns = (column for each in estimates for column in each.recipe.columns)
        return Counter((column.experiment, column.metric) for column in columns)

    def cell_title(self, case: Case) -> str:
        return cell_title(self.designs[case.experiment], case.arm, case.tier)

    @cached_property
    def typed_path(self) -> str:
        return commands.typed_run(self.folder.path, self.summary.rerun)

    def rerun_command(self, case: Case) -> str:
        return commands.rerun_command(case, self.summary.rerun, self.designs, self.typed_path)

    def explain(self, gate: GateEntry) -> list[str]:
        return explain_gate(gate, self.summary.rerun, self.designs, self.typed_path)

    def replay_command(self, cases: Sequence[Case]) -> str:
        return commands.replay_command(cases, self.typed_path)

    def trace_sha256(self, case: Case) -> str | None:
        record = self.records.get(case)
        return record.trace_sha256 if record else None


def allure_id(key: str) -> str:
    """The address of a gate's or a case's page."""
    return md5(md5(key))


def md5(text: str) -> str:
    """The hash that Allure derives its ids with."""
    return hashlib.md5(text.encode(errors="replace"), usedforsecurity=False).hexdigest()
