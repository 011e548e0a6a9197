"""Rebuild a run's reports from its folder or archive alone.

It runs no code that the run names, and so renders no video. It refuses a run whose evidence has
changed since it ended. Afterwards it seals the run again and prints the new seal, which covers the
reports. A killed run gets a report marked partial, and no seal.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_simgate.results.run_folder import RunFolder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", type=Path, metavar="RUN", help="a run folder, or an archive to unpack beside itself"
    )


def run(arguments: argparse.Namespace) -> int:
    from pytest_simgate.report.build import write_pages, write_text_reports
    from pytest_simgate.report.run import Run
    from pytest_simgate.results.run_folder import RunFolder
    from pytest_simgate.results.seal import seal

    folder = _unpacked(arguments.run) if arguments.run.is_file() else RunFolder(arguments.run)
    is_sealed = _check_evidence(folder)
    loaded = Run(folder)
    try:
        write_text_reports(loaded)
        print(write_pages(loaded))
    finally:
        if is_sealed:
            print(f"seal: {seal(folder)}")
    return 0


def _unpacked(archive: Path) -> RunFolder:
    from pytest_simgate.results.archive import unpack
    from pytest_simgate.results.run_folder import RunFolder, RunFolderError

    path = archive.with_suffix("")
    if path.exists():
        raise RunFolderError(f"cannot unpack {archive}: {path} exists. Name it, or move it away")
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        unpacked = unpack(archive, Path(scratch) / path.name)
        _check_evidence(unpacked)
        return RunFolder(unpacked.path.rename(path))


def _check_evidence(folder: RunFolder) -> bool:
    """Refuse what a new seal would launder. Returns whether the run was ever sealed."""
    from pytest_simgate.report.build import DERIVED
    from pytest_simgate.results import seal
    from pytest_simgate.results.run_folder import MANIFEST, RunFolderError

    if not folder.path.is_dir():
        raise RunFolderError(f"{folder.path} does not exist: name a run folder or its archive")
    changed = seal.links(folder)
    if not changed:
        folder.check_format()
    # A killed run has no manifest. It gets a report that says PARTIAL, and no seal.
    is_sealed = bool(changed) or (folder.path / MANIFEST).exists() or folder.summary().finished
    if is_sealed and not changed:
        rebuilt = tuple(f"file {name}" + " " * (name[-1] != "/") for name in DERIVED)
        changed = [each for each in seal.changes(folder) if not each.startswith(rebuilt)]
    if changed:
        raise RunFolderError(
            f"{folder.path} has changed since the run ended, so no report is made of it. "
            "Restore it or run again:\n  " + "\n  ".join(map(ascii, changed[:10]))
        )
    return is_sealed
