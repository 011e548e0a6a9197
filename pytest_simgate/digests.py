"""Content hashes of files and arrays."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def array_sha256(*arrays: "NDArray[Any]") -> str:
    """Of each array's type, shape and bytes. Run folders store these, so it can never change."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def short_sha256(value: object) -> str:
    """Of its repr."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
