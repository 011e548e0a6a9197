"""Recorded joint values as the simulated robot's angles."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pytest_simgate.honesty.readers.declaration import Declaration, FootageError
from pytest_simgate.rollout.observation import Array
from pytest_simgate.rollout.units import LEROBOT_REACH, UNITS, calibrated_ranges_rad, to_radians

# Calibrations differ a little from robot to robot; a wrong unit is off by far more.
RANGE_SLACK_RAD = 0.6
_JOINTS_SHOWN = 3


@dataclass(frozen=True)
class JointMap:
    """A simulated joint's angle is `to_radians(scale × recorded) + offset`."""

    declared: Declaration
    declared_in: Path
    recorded: Array  # every state of the footage, a row each
    recorded_names: Sequence[str] | None
    limits_rad: Array  # a row (lower, upper) for each simulated joint

    def in_radians(self, values: Array) -> Array:
        if why := self.why_unusable():
            raise FootageError(why)
        if values.shape[-1] != len(self._names):
            raise FootageError(f"{values.shape[-1]} values are not {', '.join(self._names)}")
        units, rows = str(self.declared.units), values.reshape(-1, values.shape[-1])
        if faults := self._faults(rows, units):
            more = len(faults) - _JOINTS_SHOWN
            found = "; ".join(faults[:_JOINTS_SHOWN]) + f"; and {more} more" * (more > 0)
            raise FootageError(
                f"the recorded states do not fit the simulated robot: {found}. In "
                f'{self.declared_in}, {self._remedy(rows)}, or take out "units" to go on without '
                "the states"
            )
        return self._converted(values, units)

    def why_unusable(self) -> str:
        """What the team has yet to declare before the states can pose this robot, if anything."""
        if len(self._columns) != len(self.limits_rad):
            counts = (
                f"the footage gives {len(self._columns)} joints and the simulated robot has "
                f"{len(self.limits_rad)}; for the same robot, name the recorded joint for each "
                f'simulated one under "joints" in {self.declared_in}'
            )
            if self.declared.joints:
                raise FootageError(counts)
            return counts
        if self.declared.units is None:
            return (
                f"the states run from {self.recorded.min():.4g} to {self.recorded.max():.4g}, in "
                f'units that the footage does not state; write {{"units": ...}} in '
                f"{self.declared_in}: one of {', '.join(UNITS)}"
            )
        return ""

    @property
    def _names(self) -> list[str]:
        count = self.recorded.shape[1]
        names = self.recorded_names or [f"joint_{index}" for index in range(count)]
        return [name.removesuffix(".pos") for name in names]

    def _column(self, name: str) -> int:
        if (bare := name.removesuffix(".pos")) not in self._names:
            raise FootageError(
                f"{self.declared_in} names the joint {name!r}, and the footage records "
                f"{', '.join(self._names)}"
            )
        return self._names.index(bare)

    @property
    def _columns(self) -> list[int]:
        return [*map(self._column, self.declared.joints)] or [*range(len(self._names))]

    def _per_joint(self, by_name: dict[str, float], default: float) -> Array:
        by_column = {self._column(name): value for name, value in by_name.items()}
        return np.array([by_column.get(column, default) for column in self._columns])

    def _scaled(self, values: Array) -> Array:
        return values[..., self._columns] * self._per_joint(self.declared.scales, 1)

    def _converted(self, values: Array, units: str) -> Array:
        ranges_rad = calibrated_ranges_rad(self.limits_rad, [self._names[i] for i in self._columns])
        angles_rad = to_radians(self._scaled(values), units, ranges_rad)
        return angles_rad + self._per_joint(self.declared.offsets_rad, 0)

    def _faults(self, rows: Array, units: str) -> list[str]:
        # Radians read as any other unit make a robot that barely moves, well inside its limits.
        if units != "radians" and (reach := abs(self._scaled(self.recorded)).max()) <= 2 * np.pi:
            return [f"no joint goes beyond {reach:.3g}, which is too little for {units}"]
        faults = []
        joints = zip(self._columns, self._converted(rows, units).T, self.limits_rad, strict=True)
        for column, angles_rad, (lower_rad, upper_rad) in joints:
            name, values = self._names[column], rows[:, column]
            span = f"{name} runs from {values.min():.4g} to {values.max():.4g}"
            if not np.isfinite(values).all():
                faults.append(f"{name} has values that are not numbers")
            elif abs(angles_rad - angles_rad.clip(lower_rad, upper_rad)).max() > RANGE_SLACK_RAD:
                faults.append(
                    f"{span}, which as {units} is {angles_rad.min():.2f} to {angles_rad.max():.2f} "
                    f"rad, outside the joint limits of {lower_rad:.2f} to {upper_rad:.2f}"
                )
            elif units == "lerobot" and abs(values).max() > LEROBOT_REACH:
                faults.append(f"{span}, and lerobot units end at 100")
        return faults

    def _remedy(self, rows: Array) -> str:
        fitting = " or ".join(units for units in UNITS if not self._faults(rows, units))
        calibrate = (
            'give a joint whose zero or sign differs "offsets_rad": {"JOINT": RADIANS} or '
            '"scales": {"JOINT": -1}'
        )
        return (
            f"check the units (they would fit as {fitting}), {calibrate}" if fitting else calibrate
        )
