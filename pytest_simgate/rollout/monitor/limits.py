"""A monitor's limits: their config file, and their calibration from normal episodes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from pytest_simgate.errors import DesignError
from pytest_simgate.rollout.monitor.kinematics import Kinematics
from pytest_simgate.rollout.observation import Array


@dataclass(frozen=True)
class Limits:
    joints: Sequence[str]  # URDF names, in the order of a setpoint
    lower_rad: Sequence[float]
    upper_rad: Sequence[float]
    max_step_rad: Sequence[float]  # from one tick's setpoint to the next
    tool_link: str = ""  # empty for a robot with no URDF, which then has no workspace rule
    workspace_lower_m: Sequence[float] = ()  # a box for the tool, in the frame of the URDF's root
    workspace_upper_m: Sequence[float] = ()
    note: str = ""  # where the numbers came from

    def __post_init__(self) -> None:
        sizes = dict.fromkeys(("lower_rad", "upper_rad", "max_step_rad"), len(self.joints))
        sizes |= dict.fromkeys(("workspace_lower_m", "workspace_upper_m"), 3 * bool(self.tool_link))
        for name, size in sizes.items():
            values = np.asarray(getattr(self, name))
            numeric = values.dtype.kind in "if"
            if not numeric or values.shape != (size,) or not np.isfinite(values).all():
                raise DesignError(f"{name} must be {size} finite numbers, not {values.tolist()}")
        for lower, upper in (
            ("lower_rad", "upper_rad"),
            ("workspace_lower_m", "workspace_upper_m"),
        ):
            if np.greater(getattr(self, lower), getattr(self, upper)).any():
                raise DesignError(f"{lower} exceeds {upper}, so nothing could be permitted")
        if min(self.max_step_rad) <= 0:
            raise DesignError("max_step_rad must be positive for every joint")

    @classmethod
    def load(cls, path: Path) -> "Limits":
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError, DesignError) as error:
            raise DesignError(f"cannot read monitor limits from {path}: {error}") from error

    def save(self, path: Path) -> None:
        lines = (f'  "{name}": {json.dumps(value)}' for name, value in asdict(self).items())
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def calibrate(
    kinematics: Kinematics | None,
    episodes: Sequence[Array],
    *,
    joint_limits_rad: Array,
    step_factor: float,
    workspace_margin_m: float,
    note: str = "",
) -> Limits:
    """Limits a margin outside all that `episodes` did, rounded outward.

    Each episode is its starting joint angles and then its setpoints, one a row.
    """
    steps_rad = np.concatenate([np.abs(np.diff(episode, axis=0)) for episode in episodes])
    limits = Limits(
        joints=[f"entry {index}" for index in range(len(joint_limits_rad))],
        lower_rad=_down(joint_limits_rad[:, 0]),
        upper_rad=_up(joint_limits_rad[:, 1]),
        max_step_rad=_up(step_factor * steps_rad.max(axis=0)),
        note=note,
    )
    if not kinematics:
        return limits
    path_m = kinematics.path_m(np.concatenate(episodes))
    return replace(
        limits,
        joints=kinematics.joints,
        tool_link=kinematics.tool_link,
        workspace_lower_m=_down(path_m.min(axis=0) - workspace_margin_m),
        workspace_upper_m=_up(path_m.max(axis=0) + workspace_margin_m),
    )


def _up(values: Array) -> list[float]:
    return ((np.floor(values.astype(float) * 1e4) + 1) / 1e4).tolist()


def _down(values: Array) -> list[float]:
    return [-value for value in _up(-values)]
