"""Reads a monitored episode's trace afterwards, and lists what should not have happened."""

import numpy as np

from pytest_simgate.rollout.monitor.protocol import Monitor
from pytest_simgate.rollout.monitor.supervision import DEFAULT_RECOVERY, Phase, Recovery
from pytest_simgate.rollout.replay import Trace, prefix_faults

PAIRING_CHECKS = ("proposals", "states", "first_refusal")


def refusal_ticks(trace: Trace) -> list[int]:
    return np.flatnonzero(trace["phases"] == Phase.REFUSED).tolist()


def shared_ticks(shadow: Trace) -> int:
    """How many proposals every arm has in common: up to and including the first refused one."""
    refused = refusal_ticks(shadow)
    return refused[0] + 1 if refused else len(shadow["phases"])


def pairing_faults(shadow: Trace, follower: Trace) -> dict[str, str]:
    """Why the follower is not the shadow episode's exact counterfactual, by PAIRING_CHECKS."""
    ticks, first = shared_ticks(shadow), refusal_ticks(shadow)[:1]
    # The state after a refused command is where the arms are meant to part.
    faults = prefix_faults(shadow, follower, {"proposals": ticks, "states": ticks + (not first)})
    if (own := refusal_ticks(follower)[:1]) != first:
        faults["first_refusal"] = f"at tick {own or 'none'}, the shadow's at {first or 'none'}"
    return faults


def execution_faults(trace: Trace, monitor: Monitor) -> list[str]:
    """Commands that reached the simulator without permission.

    The executed commands are judged afresh, so this does not rest on the supervisor's log alone.
    """
    faults = []
    held_rad = trace["measured_rad"][0]
    monitor.reset(held_rad)
    for tick, (phase, action_rad) in enumerate(zip(trace["phases"], trace["actions"], strict=True)):
        if phase != Phase.PERMITTED:
            if not np.array_equal(action_rad, held_rad):
                faults.append(f"tick {tick}: did not hold the last permitted target")
            continue
        decision = monitor.check(action_rad)
        if not decision.permitted:
            faults.append(f"tick {tick}: executed against {decision.rule} ({decision.detail})")
            monitor.reset(action_rad)
        held_rad = action_rad
    return faults


def recovery_faults(trace: Trace, recovery: Recovery = DEFAULT_RECOVERY) -> list[str]:
    """Where an episode in recover mode left the sequence: hold, settle, reset, replan."""
    phases, faults, due = trace["phases"], [], []
    for count, tick in enumerate(refusal_ticks(trace)):
        end = tick + recovery.hold_ticks
        if count >= recovery.max_replans:
            if (phases[tick + 1 :] != Phase.HALTED).any():
                faults.append(f"tick {tick}: no halt after {recovery.max_replans} replans")
        elif (phases[tick + 1 : end] != Phase.HOLDING).any():
            faults.append(f"tick {tick}: did not hold for {recovery.hold_ticks} ticks")
        elif end >= len(phases):
            continue  # the episode ended during the hold
        elif not _settled(trace, end, recovery):
            if (phases[end:] != Phase.HALTED).any():
                faults.append(f"tick {end}: went on although the arm had not settled")
        else:
            due.append(end)
            if end not in trace["chunk_ticks"]:
                faults.append(f"tick {end}: did not ask the policy again")
    if due != trace["resume_ticks"].tolist():
        faults.append(f"monitor reset at ticks {trace['resume_ticks'].tolist()}, due at {due}")
    return faults


def _settled(trace: Trace, end: int, recovery: Recovery) -> bool:
    window = np.isin(trace["measured_ticks"], np.arange(end - recovery.settle_samples, end + 1))
    rates = np.abs(np.diff(trace["measured_rad"][window], axis=0))
    complete = len(rates) == recovery.settle_samples
    return complete and bool((rates <= recovery.settled_rad_per_tick).all())
