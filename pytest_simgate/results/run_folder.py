"""The run folder, which is all that reports, verification and comparison read."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_simgate.atomic import atomic_write
from pytest_simgate.design.design import Design
from pytest_simgate.digests import file_sha256
from pytest_simgate.errors import SimgateError
from pytest_simgate.results.record import Record

FORMAT = 1
SUMMARY = "summary.json"
EPISODES = "episodes.jsonl"
EARLIER_ERRORS = "earlier-errors.jsonl"
MANIFEST = "MANIFEST.sha256"
LOCK = ".lock"


class RunFolderError(SimgateError):
    """A run folder cannot be read or written."""


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def summary(self) -> dict[str, Any]:
        path = self.path / SUMMARY
        try:
            summary: dict[str, Any] = json.loads(path.read_bytes())
            found = summary["format"]
        except FileNotFoundError:
            raise RunFolderError(f"{self.path} is not a run folder: it has no {SUMMARY}") from None
        except (ValueError, KeyError, TypeError) as error:
            raise RunFolderError(f"{path} is damaged ({error!r}): restore it or rerun") from None
        if found != FORMAT:
            raise RunFolderError(
                f"{path} has format {found!r} and this release reads format {FORMAT}: "
                "open it with the release that wrote it, or a later one"
            )
        return summary

    def designs(self) -> dict[str, Design]:
        return {name: Design.from_json(each) for name, each in self.summary()["designs"].items()}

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
        return self.path / "traces" / record.experiment / f"{record.case.label}.npz"

    def attach(self, name: str, media_type: str, extension: str, body: bytes) -> dict[str, str]:
        """Store a file under its content's hash, and return the entry that points to it."""
        suffix = extension if extension.isalnum() else "bin"
        source = f"attachments/{hashlib.sha256(body).hexdigest()[:32]}.{suffix}"
        self.write(self.path / source, body)
        return {"name": name, "type": media_type, "source": source}

    def write(self, path: Path, body: bytes) -> None:
        with atomic_write(path) as file:
            file.write(body)

    def write_summary(self, summary: dict[str, Any]) -> None:
        text = json.dumps(summary, indent=1, allow_nan=False, ensure_ascii=False)
        self.write(self.path / SUMMARY, f"{text}\n".encode(errors="backslashreplace"))

    def file_hashes(self) -> dict[str, str]:
        paths = (path for path in self.path.rglob("*") if path.is_file())
        names = sorted(path.relative_to(self.path).as_posix() for path in paths)
        return {n: file_sha256(self.path / n) for n in names if n not in (MANIFEST, LOCK)}

    def write_manifest(self) -> None:
        lines = [f"{sha256}  {name}\n" for name, sha256 in self.file_hashes().items()]
        self.write(self.path / MANIFEST, "".join(lines).encode())
