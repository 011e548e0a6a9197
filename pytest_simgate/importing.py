"""Where a user's own modules are imported from."""

import os
import pkgutil
import sys
from pathlib import Path
from typing import Any

from pytest_simgate.errors import SetupError, missing_extra


def import_named(name: str, what: str) -> Any:
    """The member, or the module itself if `name` ends at the colon."""
    # The `pytest` script, unlike `python -m pytest`, does not look in the current folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise missing_extra(error) or SetupError(
            f"cannot import the {what} {name.rstrip(':')}: {error}. "
            "Its module must be installed, on PYTHONPATH or in the current folder"
        ) from error


def import_path_of(root: Path, other_root: Path) -> str:
    """A PYTHONPATH on which whatever this process finds in either checkout comes from `root`."""
    entries = [root, *[root / "src"] * (root / "src").is_dir()]
    for entry in (Path(each).resolve() for each in sys.path):
        owner = next((each for each in (root, other_root) if entry.is_relative_to(each)), None)
        if owner and not entry.is_relative_to(Path(sys.prefix).resolve()):
            entries.append(root / entry.relative_to(owner))
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    entries += (Path(each).resolve() for each in inherited if each)
    elsewhere = (
        each for each in entries if each.is_relative_to(root) or not each.is_relative_to(other_root)
    )
    return os.pathsep.join(dict.fromkeys(map(str, elsewhere)))
