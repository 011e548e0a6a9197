"""Other projects' files, which are not committed. A test that needs one skips without it.

- openpi/: websocket_policy_server.py and the package openpi_client, from openpi's repository
- libero/assets/: from LIBERO's repository
- results/: other tools' result files
"""

import importlib
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "shared"


def public(name):
    if not (FOLDER / name).exists():
        pytest.skip(f"no public files in {FOLDER / name}")
    return FOLDER / name


def openpi(module):
    """From openpi's own repository. Its makers publish no package."""
    if (folder := str(public("openpi"))) not in sys.path:
        sys.path.insert(0, folder)
    return importlib.import_module(module)
