"""The way in: `--simgate-reference PATH` becomes episodes."""

import json
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pytest_simgate.honesty.readers.recording import DECLARATION, FootageError, RecordedFootage
from pytest_simgate.rollout.units import UNITS


def open_footage(path: Path | str, camera: str, *, min_episodes: int = 1) -> RecordedFootage:
    """One camera's episodes, in recorded order. No frame is decoded until it is asked for."""
    if not find_spec("pyarrow"):
        raise FootageError("reading footage needs: pip install 'pytest-simgate[footage]'")
    from pytest_simgate.honesty.readers.folders import read_folder
    from pytest_simgate.honesty.readers.lerobot import read_lerobot

    root = Path(path).expanduser()
    if not root.is_dir():
        raise FootageError(
            f"{root} is not a folder; give a LeRobot dataset or a folder of episodes"
        )
    declared = _declaration(root / DECLARATION)
    read = read_lerobot if (root / "meta" / "info.json").exists() else read_folder
    footage = read(root, declared.get("cameras", {}).get(camera, camera))
    if len(footage.episodes) < min_episodes:
        raise FootageError(
            f"{root} has {len(footage.episodes)} episodes of the camera {camera}; "
            f"record at least {min_episodes}, since footage is split by episode"
        )
    return replace(footage, units=declared.get("units"))


def _declaration(path: Path) -> dict[str, Any]:
    try:
        declared = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise FootageError(f"{path} is not JSON: {error}") from error
    if not (
        isinstance(declared, dict)
        and declared.keys() <= {"units", "cameras"}
        and declared.get("units") in (None, *UNITS)
        and isinstance(declared.get("cameras", {}), dict)
    ):
        raise FootageError(
            f'{path} may hold "units" (one of {", ".join(UNITS)}) and "cameras" '
            f'(such as {{"wrist": "handeye"}}); found {declared}'
        )
    return declared
