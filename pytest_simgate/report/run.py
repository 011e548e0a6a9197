"""A run folder, read once and indexed for every report."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pytest_simgate.design.design import Case, Design
from pytest_simgate.results.describe import Json, gate_name
from pytest_simgate.results.run_folder import RunFolder, RunFolderError
from pytest_simgate.results.table import Table

STATUSES = ("failed", "inconclusive", "incomplete", "passed", "skipped")  # most urgent first
_STORED_ATTACHMENT = re.compile(r"attachments/[0-9a-f]+\.\w+")


class Media(NamedTuple):
    """A picture, video or other file that the run folder holds."""

    name: str
    type: str
    path: Path


class Run:
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.summary = folder.summary()
        self.designs = {n: Design.from_json(each) for n, each in self.summary["designs"].items()}
        self.records = {record.case: record for record in folder.records()}
        self.table = Table(self.designs, self.records.values())
        self.gates: list[Json] = sorted(
            self.summary["gates"],
            key=lambda gate: (not gate["selected"], STATUSES.index(gate["status"])),
        )
        self.findings: list[Json] = list(self.summary["findings"].values())

    @property
    def title(self) -> str:
        names = list(self.designs)
        return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")

    @property
    def decision(self) -> tuple[str, str]:
        """The tone (green, red or amber) and the sentence. Only a whole run is called green."""
        if problems := self.summary["problems"]:
            return "red", f"Not green: {'; '.join(problems)}"
        counts = Counter(
            gate["status"] if gate["selected"] else "deselected" for gate in self.gates
        )
        passed = counts.pop("passed", 0)
        tally = ", ".join(
            [f"{passed} gate{'s' * (passed != 1)} passed", *(f"{n} {s}" for s, n in counts.items())]
        )
        if self.summary["exploratory"]:
            return "amber", f"Exploratory, so no decision: {tally}"
        if counts["deselected"] or not passed or not self.summary["finished"]:
            return "amber", f"No decision: {tally}"
        return "green", f"Green: {tally}"

    def attachments(self, entries: Iterable[Json]) -> list[Media]:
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

    def trace_sha256(self, case: Case) -> str | None:
        record = self.records.get(case)
        return record.trace_sha256 if record else None


def title_of(gate: Json) -> str:
    """The first sentence of the gate's docstring, or else its name in words."""
    function, bracket, parameters = gate_name(gate).rpartition("::")[2].partition("[")
    words = function.removeprefix("test_").replace("_", " ")
    title = " ".join(gate["description"].partition("\n\n")[0].split()).partition(". ")[0]
    return (
        f"{title.removesuffix('.') or words[:1].upper() + words[1:]} {bracket}{parameters}".strip()
    )


def md5(text: str) -> str:
    """The hash that Allure derives its ids with."""
    return hashlib.md5(text.encode(errors="replace"), usedforsecurity=False).hexdigest()


def metric_text(value: bool | float) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else f"{value:.4g}"
