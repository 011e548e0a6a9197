"""Which of a task's cameras is on the wrist."""

import re
from collections.abc import Sequence

from pytest_simgate.errors import SetupError, unknown

_WRIST_NAME = re.compile("wrist|hand|gripper", re.IGNORECASE)


def likely_wrists(cameras: Sequence[str]) -> list[str]:
    return [name for name in cameras if _WRIST_NAME.search(name)]


def wrist_among(cameras: Sequence[str], named: str | None, task: str) -> str:
    """The named camera, or else the only one whose name says so."""
    require_cameras(cameras, [named], task)
    likely = [named] if named else likely_wrists(cameras)
    if len(likely) != 1:
        raise SetupError(
            f"cannot tell the wrist camera of {task} among {', '.join(cameras)}: name it with "
            "wrist=..., or build the task with a robot that has one"
        )
    return likely[0]


def require_cameras(cameras: Sequence[str], named: Sequence[str | None], task: str) -> None:
    if not cameras:
        raise SetupError(
            f"the observation of {task} has no colour frame: turn its cameras on in env_kwargs "
            """or --simgate-env-kwargs (in ManiSkill, {"obs_mode": "rgb"})"""
        )
    for name in named:
        if name and name not in cameras:
            raise SetupError(f"{task}: {unknown('camera', name, cameras)}")
