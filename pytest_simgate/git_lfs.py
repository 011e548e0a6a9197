"""Git LFS leaves a small text file in place of each file that it has not fetched."""

from pathlib import Path

_OPENING, _MAX_BYTES = b"version https://git-lfs.github.com/spec/", 1024


def is_lfs_pointer(path: Path) -> bool:
    is_small = path.is_file() and path.stat().st_size < _MAX_BYTES
    return is_small and path.read_bytes().startswith(_OPENING)
