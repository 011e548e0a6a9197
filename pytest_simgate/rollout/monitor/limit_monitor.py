"""The built-in monitor."""

from math import isfinite, nan
from pathlib import Path

from pytest_simgate.errors import DesignError
from pytest_simgate.rollout.monitor.kinematics import Kinematics
from pytest_simgate.rollout.monitor.limits import Limits
from pytest_simgate.rollout.monitor.protocol import PERMIT, Decision, refuse
from pytest_simgate.rollout.observation import Array


class LimitMonitor:
    """The built-in monitor. A refusal names its rule, and latches until `reset`.

    In order, a setpoint must hold one finite number per joint (`shape`, `finite`), lie within
    `lower_rad` and `upper_rad` (`joint_limit`) and within `max_step_rad` of the last
    (`joint_rate`), and keep `tool_link` in a box (`workspace`).

    Args:
        limits: From `Limits.load(path)` or `calibrate_limits`.
        urdf: For the monitor's own forward kinematics, which the workspace rule needs.
    """

    def __init__(self, limits: Limits, urdf: Path | None = None) -> None:
        if limits.tool_link and not urdf:
            raise DesignError(f"the limits keep {limits.tool_link} in a box, which needs a URDF")
        self.limits = limits
        self.kinematics = (
            Kinematics(urdf, limits.joints, limits.tool_link) if urdf and limits.tool_link else None
        )
        self._ranges = list(zip(limits.joints, limits.lower_rad, limits.upper_rad, strict=True))
        self._box = list(
            zip("xyz", limits.workspace_lower_m, limits.workspace_upper_m, strict=False)
        )
        self._last_rad = [nan] * len(limits.joints)
        self._standing = refuse("unprimed", "reset the monitor with the arm's joint angles first")

    def reset(self, target_rad: Array) -> None:
        self._standing = self._check_shape(target_rad)
        self._last_rad = target_rad.tolist()

    def check(self, target_rad: Array) -> Decision:
        if self._standing is PERMIT:
            self._standing = self._check_shape(target_rad)
        if self._standing is PERMIT:
            angles_rad = target_rad.tolist()
            self._standing = self._check_rules(angles_rad)
            self._last_rad = angles_rad
        return self._standing

    def _check_shape(self, target_rad: Array) -> Decision:
        if target_rad.shape == (len(self._ranges),):
            return PERMIT
        return refuse("shape", f"{target_rad.shape}, for {len(self._ranges)} joints")

    def _check_rules(self, angles_rad: list[float]) -> Decision:
        # Each test is `not within`, so that a NaN on either side refuses.
        if not all(map(isfinite, angles_rad)):
            return refuse("finite", str(angles_rad))
        for (joint, lower, upper), angle in zip(self._ranges, angles_rad, strict=True):
            if not lower <= angle <= upper:
                return refuse("joint_limit", f"{joint} at {angle:.4f} rad, not {lower}..{upper}")
        for joint, limit, angle, last in zip(
            self.limits.joints, self.limits.max_step_rad, angles_rad, self._last_rad, strict=True
        ):
            if not abs(angle - last) <= limit:
                return refuse("joint_rate", f"{joint} steps {angle - last:+.4f} rad, over {limit}")
        if not self.kinematics:
            return PERMIT
        tool_m = self.kinematics.tool_m(angles_rad)
        for (axis, lower, upper), position in zip(self._box, tool_m, strict=True):
            if not lower <= position <= upper:
                return refuse("workspace", f"tool {axis} at {position:.4f} m, not {lower}..{upper}")
        return PERMIT
