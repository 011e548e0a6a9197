"""Which of a task's cameras is on the wrist, and what else may show its view."""

import re
from collections.abc import Sequence

import numpy as np

from pytest_simgate.errors import SetupError, unknown
from pytest_simgate.rollout import trees
from pytest_simgate.rollout.feeds import Blackout
from pytest_simgate.rollout.observation import Observation, correlation

_WRIST_NAME = re.compile("wrist|hand|gripper", re.IGNORECASE)
MIN_PICTURE_SIZE = 256  # numbers, as in a grey frame of 16 × 16
SAME_VIEW = 0.98  # the correlation of two forms of one frame
_LAYOUTS = "A camera is one frame of height × width × 3 or 3 × height × width, not a stack or grey"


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
            """or --simgate-env-kwargs (in ManiSkill, {"obs_mode": "rgb"}). """
            f"{_LAYOUTS}"
        )
    for name in named:
        if name and name not in cameras:
            raise SetupError(f"{task}: {unknown('camera', name, cameras)}. {_LAYOUTS}")


def other_views_of(wrist: str, observation: Observation) -> list[str]:
    """What may still show the wrist's view once its frame is black: depth, a stack, a copy."""
    frames, dark = dict(observation.images), observation
    views = [
        name
        for name, frame in frames.items()
        if name != wrist
        and frame.shape == frames[wrist].shape
        and correlation(frame, frames[wrist]) >= SAME_VIEW
    ]
    for name in frames:
        dark = Blackout(name)(dark)
    lit = dict(trees.leaves(observation.raw))
    for path, leaf in trees.leaves(dark.raw):
        array = trees.as_array(leaf)
        if array.size >= MIN_PICTURE_SIZE and np.array_equal(array, trees.as_array(lit[path])):
            views.append("/".join(map(str, path)))
    return views
