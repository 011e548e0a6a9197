"""The inventory of a finished run, file by file and record by record.

Anyone can regenerate MANIFEST.sha256 with one shell command, by accident or not. The seal keeps
what the run itself wrote, and its hash is the one value that identifies the run.
"""

import hashlib
import json
from collections.abc import Mapping

from pytest_simgate.digests import file_sha256
from pytest_simgate.results.run_folder import MANIFEST, RunFolder, RunFolderError

SEAL = "seal.json"


def seal(run: RunFolder) -> str:
    """Write the seal and then the manifest, once every other file is final. Returns its hash."""
    files = {name: sha256 for name, sha256 in run.file_hashes().items() if name != SEAL}
    inventory = {"files": files, "records": _record_hashes(run)}
    run.write(run.path / SEAL, json.dumps(inventory, indent=0, sort_keys=True).encode())
    run.write_manifest()
    return file_sha256(run.path / SEAL)


def links(run: RunFolder) -> list[str]:
    """What must not be opened, since it could lead outside the folder."""
    odd = (p for p in run.path.rglob("*") if p.is_symlink() or not (p.is_file() or p.is_dir()))
    return [f"file {path.relative_to(run.path)} is a link or a device" for path in odd]


def changes(run: RunFolder) -> list[str]:
    """How the folder differs from its manifest and from its seal."""
    if found := links(run):
        return found
    files = run.file_hashes()
    try:
        lines = (run.path / MANIFEST).read_text(encoding="utf-8").splitlines()
        listed = {line[66:].removeprefix("./"): line[:64] for line in lines}
        found += _differences("file", listed, files)
    except (FileNotFoundError, UnicodeDecodeError):
        found.append(f"file {MANIFEST} is missing or damaged: the run may not have finished")
    files.pop(SEAL, None)
    try:
        inventory = json.loads((run.path / SEAL).read_bytes())
        sealed_files, sealed_records = dict(inventory["files"]), dict(inventory["records"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return [*found, f"file {SEAL} is missing or damaged: the run may not have finished"]
    found += _differences("file", sealed_files, files)
    try:
        found += _differences("record", sealed_records, _record_hashes(run))
    except (FileNotFoundError, RunFolderError, ValueError, TypeError) as error:
        found.append(f"the records cannot be read: {error}")
    return list(dict.fromkeys(found))


def _record_hashes(run: RunFolder) -> dict[str, str]:
    return {
        str(record.case): hashlib.sha256(record.line().encode()).hexdigest()[:16]
        for record in run.records()
    }


def _differences(kind: str, expected: Mapping[str, str], found: Mapping[str, str]) -> list[str]:
    return [
        f"{kind} {name} "
        + (
            "is missing"
            if name not in found
            else "was changed"
            if name in expected
            else "was added"
        )
        for name in sorted({*expected, *found})
        if expected.get(name) != found.get(name)
    ]
