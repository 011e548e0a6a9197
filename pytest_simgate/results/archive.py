"""A run as one zip file, and opening one from a stranger safely."""

import contextlib
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from pytest_simgate.digests import file_sha256
from pytest_simgate.results.run_folder import MANIFEST, RunFolder, RunFolderError

SUFFIX = ".zip"
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_FILES = 1_000_000


def checksum_path(archive: Path) -> Path:
    return archive.with_name(f"{archive.name}.sha256")


def pack(run: RunFolder, archive: Path) -> str:
    """Write the archive and its `sha256sum` file, and return the hash."""
    if archive.suffix != SUFFIX or run.path.resolve() in archive.resolve().parents:
        raise RunFolderError(f"cannot pack into {archive}: name a {SUFFIX} file outside the run")
    names = [MANIFEST, *run.file_hashes()]
    _check_size(archive, len(names), sum((run.path / name).stat().st_size for name in names))
    if archive.exists():
        raise RunFolderError(f"{archive} exists: remove it or name another file")
    with zipfile.ZipFile(archive, "x") as packed:
        for name in names:
            member = zipfile.ZipInfo(name)  # dated 1980, whenever it was written
            member.external_attr = (stat.S_IFREG | 0o644) << 16
            packed.writestr(member, (run.path / name).read_bytes(), zipfile.ZIP_DEFLATED)
    sha256 = file_sha256(archive)
    checksum_path(archive).write_text(f"{sha256}  {archive.name}\n", encoding="utf-8")
    return sha256


@contextlib.contextmanager
def opened(path: Path) -> Iterator[RunFolder]:
    """The run in a folder, or in an archive, which is unpacked for as long as it is open."""
    if not path.is_file():
        yield RunFolder(path)
        return
    with tempfile.TemporaryDirectory(prefix="simgate-") as scratch:
        yield unpack(path, Path(scratch) / path.stem)


def unpack(archive: Path, folder: Path) -> RunFolder:
    """Unpack into a new folder. Nothing is written until every member has been checked."""
    checksum = checksum_path(archive)
    if checksum.exists() and not checksum.read_bytes().startswith(file_sha256(archive).encode()):
        raise RunFolderError(f"{archive} does not match {checksum.name}: fetch both again")
    try:
        with zipfile.ZipFile(archive) as packed:
            members = packed.infolist()
            # zipfile stops reading a member at its declared size, so the sum cannot understate.
            _check_size(archive, len(members), sum(member.file_size for member in members))
            seen: set[str] = set()
            for member in members:
                if why := "appears twice" if member.filename in seen else _unsafe(member):
                    raise RunFolderError(f"refusing {archive}: {member.filename!r} {why}")
                seen.add(member.filename)
            folder.mkdir(parents=True)
            packed.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise RunFolderError(
            f"{archive} is not a readable archive ({error}): make one with `simgate pack`"
        ) from None
    return RunFolder(folder)


def _unsafe(member: zipfile.ZipInfo) -> str | None:
    name = member.filename
    if name.startswith("/") or ".." in name.split("/") or "\\" in name or name[1:2] == ":":
        return "would be written outside the run's folder"
    if stat.S_ISLNK(member.external_attr >> 16):
        return "is a link"
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "uses a compression that cannot be unpacked in bounded memory"
    return None


def _check_size(archive: Path, files: int, size_bytes: int) -> None:
    if files > MAX_FILES or size_bytes > MAX_UNPACKED_BYTES:
        raise RunFolderError(
            f"refusing {archive}: it unpacks to {size_bytes:,} bytes in {files:,} files, past the "
            f"limit of {MAX_UNPACKED_BYTES:,} bytes or {MAX_FILES:,} files. Share it unpacked"
        )
