"""What happens to a command that the monitor refuses."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pytest_simgate.errors import DesignError, unknown
from pytest_simgate.rollout.drivers import pose_as_setpoint
from pytest_simgate.rollout.episode import ActionQueue
from pytest_simgate.rollout.monitor.guard import Guarded
from pytest_simgate.rollout.monitor.limit_monitor import LimitMonitor
from pytest_simgate.rollout.monitor.protocol import Monitor
from pytest_simgate.rollout.observation import Array

MODES = ("shadow", "enforced", "recover")
CommandFault = Callable[[int, Array], Array]  # (tick, proposal) -> proposal


class Phase(IntEnum):
    """What the supervisor did on one tick."""

    PERMITTED = 0
    REFUSED = 1  # outside shadow mode, also the first tick of the hold
    HOLDING = 2
    HALTED = 3


@dataclass(frozen=True)
class Recovery:
    hold_ticks: int = 12
    settle_samples: int = 4
    settled_rad_per_tick: float = 0.02
    max_replans: int = 3

    def __post_init__(self) -> None:
        if not 1 <= self.settle_samples <= self.hold_ticks:
            raise DesignError("settle_samples must be between 1 and hold_ticks")


DEFAULT_RECOVERY = Recovery()


class Supervision:
    """The `supervisor` of an episode that runs behind a monitor. `trace["refusals"]` lists them.

    A monitor of your own runs in another thread, on a copy of the command. If it raises, takes over
    a second, or returns anything but `PERMIT` or `refuse(...)`, the command is refused. `Guarded`
    sets another time limit. A halted arm keeps its last permitted target until the episode ends.

    Args:
        monitor: The safety layer.
        mode: On a refusal, `shadow` logs it, executes the command anyway and re-primes the monitor
            there. `enforced` halts. `recover` holds the last permitted target, and once the arm has
            settled it resets the monitor, discards queued actions and asks the policy again.
            Otherwise it halts.
        recovery: By default a hold is 12 ticks, settled means that the last four joint rates are at
            most 0.02 rad a tick, and a fourth refusal halts.
        fault: `fault(tick, proposal)` changes a command on its way to the monitor.
    """

    def __init__(
        self,
        monitor: Monitor,
        mode: str,
        recovery: Recovery = DEFAULT_RECOVERY,
        fault: CommandFault | None = None,
    ) -> None:
        if mode not in MODES:
            raise unknown("mode", mode, MODES)
        self._monitor = monitor if type(monitor) in (LimitMonitor, Guarded) else Guarded(monitor)
        self._mode, self._recovery, self._fault = mode, recovery, fault
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._phases: list[Phase] = []
        self._proposals: list[Array] = []
        self._refusals: list[str] = []
        self._measured: dict[int, Array] = {}
        self._resume_ticks: list[int] = []
        self._resume_at: int | None = None
        self._halted = False

    def __call__(self, queue: ActionQueue) -> Array:
        if queue.tick == 0:
            self._held_rad = self._measure(queue)
            self._monitor.reset(self._held_rad)
        if self._resume_at is not None:
            self._measure(queue)
            if queue.tick < self._resume_at:
                return self._hold(Phase.HOLDING)
            self._end_hold(queue)
        return self._hold(Phase.HALTED) if self._halted else self._judge(queue)

    @property
    def trace(self) -> dict[str, Array]:
        return {
            "phases": np.array(self._phases, dtype=np.int8),
            "proposals": np.array(self._proposals, dtype=float),  # the held target during a hold
            "refusals": np.array(self._refusals, dtype=str),  # "rule: detail" per refused tick
            "resume_ticks": np.array(self._resume_ticks, dtype=int),  # the monitor was reset
            "measured_ticks": np.array(list(self._measured)),
            "measured_rad": np.array(list(self._measured.values())),
        }

    def _judge(self, queue: ActionQueue) -> Array:
        proposal_rad = queue.next_action()
        if self._fault:
            proposal_rad = self._fault(queue.tick, proposal_rad)
        decision = self._monitor.check(proposal_rad)
        self._proposals.append(proposal_rad)
        self._phases.append(Phase.PERMITTED if decision.permitted else Phase.REFUSED)
        if decision.permitted:
            self._held_rad = proposal_rad
            return proposal_rad
        self._refusals.append(f"{decision.rule}: {decision.detail}")
        if self._mode == "shadow":
            # Left latched, it would report every later command and hide the next real refusal.
            self._monitor.reset(proposal_rad)
            return proposal_rad
        if self._mode == "recover" and len(self._resume_ticks) < self._recovery.max_replans:
            self._measure(queue)
            self._resume_at = queue.tick + self._recovery.hold_ticks
        else:
            self._halted = True
        return self._held_rad

    def _end_hold(self, queue: ActionQueue) -> None:
        self._resume_at = None
        recent_rad = list(self._measured.values())[-self._recovery.settle_samples - 1 :]
        if np.abs(np.diff(recent_rad, axis=0)).max() <= self._recovery.settled_rad_per_tick:
            # The held target, not the measured angles: the rate limit is between setpoints.
            self._monitor.reset(self._held_rad)
            queue.discard()
            self._resume_ticks.append(queue.tick)
        else:
            self._halted = True

    def _hold(self, phase: Phase) -> Array:
        self._phases.append(phase)
        self._proposals.append(self._held_rad)
        return self._held_rad

    def _measure(self, queue: ActionQueue) -> Array:
        """The true pose: no feed comes between the simulator and the supervisor."""
        self._measured[queue.tick] = pose_as_setpoint(queue.simulator.observe())
        return self._measured[queue.tick]
