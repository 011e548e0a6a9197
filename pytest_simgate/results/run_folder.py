"""The run folder, which is all that reports, verification and comparison read."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from pytest_simgate.atomic import atomic_write
from pytest_simgate.design.design import Design
from pytest_simgate.digests import file_sha256
from pytest_simgate.errors import SimgateError
from pytest_simgate.file_names import file_name
from pytest_simgate.json_formats import json_text, read_versioned
from pytest_simgate.results.record import Attachment, Record
from pytest_simgate.results.summary import Summary

FORMAT = 1
SUMMARY = "summary.json"
EPISODES = "episodes.jsonl"
EARLIER_ERRORS = "earlier-errors.jsonl"
REPLACED = "replaced.jsonl"
JOURNAL = "journal.jsonl"
MANIFEST = "MANIFEST.sha256"
LOCK = ".lock"
_REMEDY = "restore it or rerun"


class RunFolderError(SimgateError):
    """A run folder cannot be read or written."""


@dataclass(frozen=True)
class RunFolder:
    """All that reports, verification and comparison read. One not of format 1 is refused by name.

    - `summary.json` and `episodes.jsonl`, which gains a line as each case ends.
    - `earlier-errors.jsonl` and `replaced.jsonl`: the errors that a resume tried again, and the
      records that it could not show to be fresh.
    - `journal.jsonl`: for a resume, a hash of each episode, and of each file, option and package
      that episodes had.
    - `traces/EXPERIMENT/CASE.npz`: `states`, `actions` and any other arrays, for `numpy.load`
      without pickle.
    - `attachments/` and `videos/`.
    - `report.html`, `allure-results/`, `summary.md` and `junit.xml`.
    - `MANIFEST.sha256` and `seal.json`: hashes of the rest, for `sha256sum -c` and `simgate
      verify`.
    """

    path: Path

    def check_format(self) -> None:
        """Refuse what is no run folder, or one of another format."""
        self._summary_fields()

    def summary(self) -> Summary:
        fields = self._summary_fields()
        try:
            # Not held to its annotations: a design has its user's values, such as a budget of 1e4.
            designs = {name: Design.from_json(each) for name, each in fields["designs"].items()}
            return msgspec.convert(fields | {"designs": designs}, Summary)
        except (msgspec.ValidationError, KeyError, TypeError, AttributeError) as error:
            raise RunFolderError(
                f"{self.path / SUMMARY} is damaged ({error!r}): {_REMEDY}"
            ) from None

    def _summary_fields(self) -> dict[str, Any]:
        try:
            return read_versioned(self.path / SUMMARY, FORMAT, RunFolderError, remedy=_REMEDY)
        except FileNotFoundError:
            raise RunFolderError(f"{self.path} is not a run folder: it has no {SUMMARY}") from None

    def records(self, name: str = EPISODES) -> Iterator[Record]:
        with (self.path / name).open("rb") as lines:
            for number, line in enumerate(lines, start=1):
                try:
                    yield Record(**json.loads(line))
                except (ValueError, TypeError) as error:
                    if not line.endswith(b"\n"):
                        return  # torn by a kill or a full disk; its case counts as not run
                    raise RunFolderError(
                        f"{self.path / name} line {number} is damaged ({error}): restore the file"
                    ) from None

    def trace_path(self, record: Record) -> Path:
        folder = self.path / "traces" / file_name(record.experiment)
        return folder / file_name(record.case.label, ".npz")

    def attach(self, name: str, media_type: str, extension: str, body: bytes) -> Attachment:
        """Store a file under its content's hash, and return the entry that points to it."""
        suffix = extension if extension.isalnum() else "bin"
        source = f"attachments/{hashlib.sha256(body).hexdigest()[:32]}.{suffix}"
        self.write(self.path / source, body)
        return {"name": name, "type": media_type, "source": source}

    def write(self, path: Path, body: bytes) -> None:
        with atomic_write(path) as file:
            file.write(body)

    def write_summary(self, summary: Summary) -> None:
        text = json_text(summary, indent=1, allow_nan=False, ensure_ascii=False)
        self.write(self.path / SUMMARY, f"{text}\n".encode(errors="backslashreplace"))

    def file_hashes(self) -> dict[str, str]:
        paths = (path for path in self.path.rglob("*") if path.is_file())
        names = sorted(path.relative_to(self.path).as_posix() for path in paths)
        return {n: file_sha256(self.path / n) for n in names if n not in (MANIFEST, LOCK)}

    def write_manifest(self) -> None:
        lines = [f"{sha256}  {name}\n" for name, sha256 in self.file_hashes().items()]
        self.write(self.path / MANIFEST, "".join(lines).encode())
