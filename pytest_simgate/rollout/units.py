"""Joint angles in the units that policies and datasets use.

| units | joints | gripper (the last joint) |
| --- | --- | --- |
| radians, degrees | as named | as named |
| lerobot | −100..100 over the joint's range | 0..100 over its range |
| lerobot_degrees | degrees | 0..100 over its range |
"""

from collections.abc import Sequence

import numpy as np

from pytest_simgate.errors import DesignError, unknown
from pytest_simgate.rollout.observation import Array

UNITS = ("radians", "degrees", "lerobot", "lerobot_degrees")
LEROBOT_REACH = 101  # LeRobot clamps its own units at 100


def calibrated_ranges_rad(limits_rad: Array, names: Sequence[str]) -> Array:
    """What LeRobot's units span: each joint's limits, but a whole turn for the wrist roll."""
    return np.where([[name.endswith("wrist_roll")] for name in names], (-np.pi, np.pi), limits_rad)


def to_radians(values: Array, units: str, ranges_rad: Array | None = None) -> Array:
    """`ranges_rad` has a row (lower, upper) per joint; LeRobot's units need it."""
    rad_per_unit, zero_rad = _scale(units, ranges_rad)
    return values * rad_per_unit + zero_rad


def from_radians(angles_rad: Array, units: str, ranges_rad: Array | None = None) -> Array:
    rad_per_unit, zero_rad = _scale(units, ranges_rad)
    return (angles_rad - zero_rad) / rad_per_unit


def _scale(units: str, ranges_rad: Array | None) -> tuple[Array | float, Array | float]:
    if units not in UNITS:
        raise unknown("joint unit", units, UNITS)
    if units in ("radians", "degrees"):
        return (1.0 if units == "radians" else np.pi / 180), 0.0
    if ranges_rad is None:
        raise DesignError(
            f"{units} units are shares of each joint's range, and this robot states no ranges; "
            "use radians or degrees"
        )
    lower, upper = np.asarray(ranges_rad, dtype=float).T
    rad_per_unit, zero_rad = (upper - lower) / 200, (upper + lower) / 2
    if units == "lerobot_degrees":
        rad_per_unit[:], zero_rad[:] = np.pi / 180, 0.0
    rad_per_unit[-1], zero_rad[-1] = (upper[-1] - lower[-1]) / 100, lower[-1]
    return rad_per_unit, zero_rad
