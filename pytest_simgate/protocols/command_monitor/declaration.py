"""The monitor's experiments: a spike on the command path, then a bias on what the policy reads."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_simgate import Case, Experiment, Leader, Recorder, Task
from pytest_simgate.protocols.base import GivenPolicy
from pytest_simgate.protocols.command_monitor import gates
from pytest_simgate.protocols.command_monitor.bench import BIAS, NOMINAL, SPIKE, Bench, Faults
from pytest_simgate.rollout.monitor.limits import Limits
from pytest_simgate.rollout.monitor.protocol import Monitor

_NOTICE = "The monitor is a simulation instrument, not a certified safety device."
_TITLES = {
    "shadow": "monitor only watching",
    "enforced": "monitor refusing",
    "recover": "monitor recovering",
    SPIKE: "command spike",
    BIAS: "biased joint angles",
}
_UNDER_BIAS: dict[str, Any] = {
    "arms": ["shadow", "recover"],
    "tiers": [NOMINAL, BIAS],
    "follows": {"recover": "shadow"},
    "limits": [
        "One policy, one task and one kind of fault, in simulation.",
        "The bias ends after two chunks, so replanning can outlast it. A lasting one is untested.",
    ],
}


def command_monitor(
    task: Task,
    *,
    policy: GivenPolicy,
    policy_name: str = "policy",
    seeds: Iterable[int] = range(50),
    name: str = "monitor",
    monitor_limits: Limits | Path | str | None = None,
    calibration_seeds: Sequence[int] = range(7000, 7040),
    spike_rad: float = 0.8,
    bias_rad: float = 0.35,
    spike_starts: Mapping[str, Task] | None = None,
    bias_starts: Mapping[str, Task] | None = None,
) -> Bench:
    """Does the monitor catch a planted spike, spare normal episodes, and recover from a bias?

    The experiments are never pooled. `NAME_command_path` runs first, in all three modes, and its
    verdict is `mediated`. The others compare `shadow` with `recover` under the bias, and end in
    `recovery-helps`, `recovery-hurts`, `no-difference` (within ±0.10) or `inconclusive`. A failing
    gate leaves no verdict. Where a task gives no URDF, the workspace rule and the kinematics gate
    are left out, and the verdict says so.

    Args:
        task: Its actions must be absolute joint targets: in ManiSkill, `pd_joint_pos`.
        policy, policy_name: The policy, and its name for `--simgate-policy`.
        monitor_limits: A limits file, which `SIMGATE_MONITOR_LIMITS` replaces. By default the
            limits are calibrated at the start of the run.
        calibration_seeds: The seeds for that, which are then burned.
        spike_rad: Added to joint 0 of one command, after the policy. It is the positive control: it
            shows mediation, and nothing about the policy.
        bias_rad: Added to the joint angles that the policy reads for its second and third answers,
            with a sign that alternates by joint and by answer. For a policy that answers one action
            at a time it lasts two ticks.
        spike_starts, bias_starts: Tasks by name, to put each fault in other starts.
        seeds, name: As for an `Experiment`.
    """
    shared: dict[str, Any] = {
        "burned_seeds": calibration_seeds,
        "notices": [_NOTICE],
        "titles": _TITLES,
    }
    bench = Bench(
        f"{name}_full_task",
        seeds,
        task,
        {policy_name: policy},
        faults=Faults(spike_rad, bias_rad),
        given_limits=monitor_limits,
        calibration_seeds=calibration_seeds,
        question="Over the whole task, does recovery help under a bias on the joint angles?",
        **shared,
        **_UNDER_BIAS,
    )
    shared |= {"seeds": bench.seeds, "policies": bench.policies, "film": bench.filmed}
    spiked = {f"{start}_": each for start, each in (spike_starts or {}).items()} or {"": task}
    tiers = {f"{start}{kind}": spiked[start] for start in spiked for kind in (NOMINAL, SPIKE)}
    path = bench.companion(
        f"{name}_command_path",
        question="Is a spike inserted after the policy caught before it is executed?",
        arms=["shadow", "enforced", "recover"],
        tiers=tiers,
        follows={"enforced": "shadow", "recover": "shadow"},
        limits=["A positive control: it shows mediation, and nothing about the policy."],
        **shared,
    )
    _declare(bench, path, tiers)
    path.gate(bench.test(gates.test_every_spike_is_caught))
    path.verdict(bench.test(gates.test_mediation))

    biased: dict[Experiment, Task] = {}
    for start, each in (bias_starts or {}).items():
        question = f"From the {start} start, does recovery help under a bias on the joint angles?"
        biased[bench.companion(f"{name}_{start}", question=question, **shared, **_UNDER_BIAS)] = (
            each
        )
    for experiment, each in (biased | {bench: task}).items():
        experiment.after = [path]
        _declare(bench, experiment, dict.fromkeys(experiment.tiers, each))
        experiment.gate(bench.test(gates.test_the_bias_reaches_the_policy_and_provokes_refusals))
        experiment.verdict(bench.test(gates.test_recovery))
    return bench


def _declare(bench: Bench, experiment: Experiment, tasks: Mapping[str, Task]) -> None:
    bench.starts |= {(experiment.name, tier): task for tier, task in tasks.items()}
    experiment.episodes(bench.test(test_episode))
    episodes = experiment.stage("episodes")
    kinematics = experiment.stage(
        "kinematics", arms=[], after=[episodes], when=gates.has_kinematics
    )
    kinematics.gate(bench.test(gates.test_kinematics_agree_with_the_simulator))
    for gate in gates.OF_EVERY_EXPERIMENT:
        experiment.gate(bench.test(gate))


def test_episode(
    bench: Bench,
    case: Case,
    record: Recorder,
    leader: Leader | None,
    request: pytest.FixtureRequest,
) -> None:
    bench.run(case, record, leader, _own_monitor(request))


def _own_monitor(request: pytest.FixtureRequest) -> Monitor | None:
    """The user's fixture `command_monitor`, if there is one."""
    try:
        return request.getfixturevalue("command_monitor")
    except pytest.FixtureLookupError as error:
        if error.argname != "command_monitor":
            raise
        return None
