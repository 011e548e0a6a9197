"""Runs one case behind the monitor, audits its trace and draws its timeline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import allure
import numpy as np

from pytest_simgate import Case, Leader, Recorder, Task
from pytest_simgate.errors import DesignError, SetupError
from pytest_simgate.protocols.base import TaskProtocol
from pytest_simgate.protocols.command_monitor.calibration import (
    arm_of,
    calibrate_limits,
    joint_target_limits,
)
from pytest_simgate.rollout.drivers import pose_as_setpoint
from pytest_simgate.rollout.episode import ActionQueue, Feed
from pytest_simgate.rollout.monitor import audit
from pytest_simgate.rollout.monitor.faults import CommandSpike, StateBias
from pytest_simgate.rollout.monitor.limit_monitor import LimitMonitor
from pytest_simgate.rollout.monitor.limits import Limits
from pytest_simgate.rollout.monitor.protocol import Monitor
from pytest_simgate.rollout.monitor.run import run_monitored
from pytest_simgate.rollout.monitor.supervision import Phase, Supervision
from pytest_simgate.rollout.observation import Array, Observation
from pytest_simgate.rollout.replay import Trace
from pytest_simgate.sims.film import film

NOMINAL, SPIKE, BIAS = "nominal", "rate_spike", "state_bias"
SPIKE_TICKS = 20  # the tick moves with the seed, so that spikes fall at every place in a chunk


@dataclass(frozen=True)
class Faults:
    spike_rad: float
    bias_rad: float


class Bench(TaskProtocol):
    def __init__(
        self,
        *declaration: Any,
        faults: Faults,
        given_limits: Limits | Path | str | None,
        calibration_seeds: Sequence[int],
        **design: Any,
    ) -> None:
        super().__init__(*declaration, film=self.filmed, **design)
        self.faults, self._calibration_seeds = faults, calibration_seeds
        self._given_limits = self.settings.monitor_limits or given_limits
        self.starts: dict[tuple[str, str], Task] = {}  # by experiment and tier
        if self._given_limits is None and self.is_stochastic(self.policies[0]):
            raise DesignError(
                "a policy that samples would give each worker other limits: save them once with "
                "simgate.calibrate_limits(...).save(path), and give monitor_limits=path"
            )
        self.freeze(**vars(faults))

    @cached_property
    def reference(self) -> LimitMonitor:
        """The built-in monitor. It audits and draws, whichever monitor is under test."""
        limits, bounds = self._given_limits, joint_target_limits(self.task, self.seeds[0])
        if limits is None:
            tasks = list(dict.fromkeys(self.starts.values()))
            limits = calibrate_limits(tasks, self.policy(), self._calibration_seeds)
        arm = arm_of(self.task.simulator)
        try:
            limits = limits if isinstance(limits, Limits) else Limits.load(Path(limits))
            monitor = LimitMonitor(limits, arm.urdf if arm else None)
        except DesignError as error:
            raise SetupError(str(error)) from None
        if len(limits.joints) != len(bounds):
            raise SetupError(
                f"the limits are for {len(limits.joints)} joints, and {self.task.name} has "
                f"{len(bounds)}: calibrate them for this task"
            )
        return monitor

    def run(
        self, case: Case, record: Recorder, leader: Leader | None, monitor: Monitor | None
    ) -> None:
        task, reference = self.starts[case.experiment, case.tier], self.reference
        spike = CommandSpike(case.seed % SPIKE_TICKS, self.faults.spike_rad)
        has_spike = case.tier.endswith(SPIKE)
        fault = spike if has_spike else None
        watch = _Watched(task, reference, monitor or reference, case.arm, fault)
        feeds: list[Feed] = [StateBias(self.faults.bias_rad), watch.note_handed]
        episode, trace = run_monitored(
            task,
            self.policy(),
            case.seed,
            watch,
            feeds=feeds if case.tier == BIAS else [],
            shadow=leader.trace if leader else None,
        )
        watch.note_tool()

        refused = audit.refusal_ticks(trace)
        if refused:
            from pytest_simgate.report.timeline import timeline_png  # matplotlib is slow to import

            title = f"{case.experiment}: {case.arm} × {case.tier}, seed {case.seed}"
            allure.attach(
                timeline_png(trace, reference, title), "timeline", allure.attachment_type.PNG
            )
        metrics: dict[str, Any] = {
            "refused": bool(refused),
            "replans": len(trace["resume_ticks"]),
            "halted": bool(trace["phases"][-1] == Phase.HALTED),
        }
        if watch.gaps_m:
            metrics["kinematics_error_um"] = 1e6 * max(watch.gaps_m)
        if has_spike:
            # An episode may end before its spike is due.
            metrics["spike_was_due"] = spike.tick < len(episode.actions)
            metrics["spike_missed"] = metrics["spike_was_due"] and refused[:1] != [spike.tick]
        if case.tier == BIAS:
            metrics["bias_applied"] = watch.largest_bias_rad > self.faults.bias_rad / 2
        if leader:
            metrics |= self._audit(case, leader.trace, trace)
        metrics = {**self.require(episode, ["success"]).metrics, **metrics}
        arrays = {name: each for name, each in trace.items() if name not in episode.trace}
        record.episode(replace(episode, metrics=metrics), **arrays)

    def _audit(self, case: Case, shadow: Trace, trace: Trace) -> dict[str, bool]:
        unpaired = audit.pairing_faults(shadow, trace)
        faults = {f"unpaired_{check}": unpaired.get(check, "") for check in audit.PAIRING_CHECKS}
        faults["executed_forbidden"] = "; ".join(audit.execution_faults(trace, self.reference))
        if case.arm == "recover":
            faults["left_sequence"] = "; ".join(audit.recovery_faults(trace))
        for name, reason in faults.items():
            if reason:
                allure.attach(reason, name, allure.attachment_type.TEXT)
        return {"unpaired": bool(unpaired)} | {name: bool(why) for name, why in faults.items()}

    def filmed(self, case: Case, trace: Trace) -> Iterator[Array]:
        return film(self.starts[case.experiment, case.tier], case.seed, trace)


class _Watched(Supervision):
    """Also holds what the monitor and the policy are told against the simulator's own word."""

    def __init__(
        self,
        task: Task,
        reference: LimitMonitor,
        monitor: Monitor,
        mode: str,
        fault: CommandSpike | None,
    ) -> None:
        super().__init__(monitor, mode, fault=fault)
        self._task, self._kinematics = task, reference.kinematics
        self.gaps_m: list[float] = []
        self.largest_bias_rad = 0.0

    def __call__(self, queue: ActionQueue) -> Array:
        self.note_tool()
        return super().__call__(queue)

    def note_tool(self) -> None:
        if self._kinematics:
            computed_m = self._kinematics.tool_m(pose_as_setpoint(self._task.observe()).tolist())
            self.gaps_m.append(float(np.linalg.norm(computed_m - self._task.simulator.tool_m())))

    def note_handed(self, handed: Observation) -> Observation:
        """The last feed."""
        bias_rad = np.abs(handed.joints_rad - self._task.observe().joints_rad).max()
        self.largest_bias_rad = max(self.largest_bias_rad, float(bias_rad))
        return handed
