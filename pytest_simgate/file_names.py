"""Users' names as file names."""

import hashlib

_MAX_BYTES = 255  # of one name, on common file systems


def file_name(stem: str, suffix: str = "") -> str:
    """Unchanged where it fits. A longer one is cut, and told apart by its hash."""
    if len(f"{stem}{suffix}".encode()) <= _MAX_BYTES:
        return f"{stem}{suffix}"
    return f"{stem[:40]}-{hashlib.sha256(stem.encode()).hexdigest()[:16]}{suffix}"
