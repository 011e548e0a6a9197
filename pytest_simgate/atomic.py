"""Writing a whole file or leaving the old one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PARTIAL_FILES = "????????????????.partial"  # what a writer that is killed leaves behind


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once whole. Of several writers, the last wins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not the process id, which repeats across hosts and containers that share a cache.
    partial = path.with_name(f"{os.urandom(8).hex()}.partial")
    try:
        with partial.open("xb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
