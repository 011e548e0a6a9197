"""Does a command monitor leave normal behaviour alone, and help when things go wrong?"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import compress, product
from operator import and_
from typing import TYPE_CHECKING, Any

import allure

import pytest_simgate as simgate
from fixtures.monitor import CALIBRATION_SEEDS, POLICY
from pytest_simgate import Case, Check, Leader, Recorder, Results, Sample, Verdict
from pytest_simgate.rollout.monitor.audit import PAIRING_CHECKS
from pytest_simgate.rollout.monitor.faults import CommandSpike, StateBias

if TYPE_CHECKING:
    from fixtures.monitor.bench import Bench

SPIKE_RAD = 0.8
BIAS_RAD = 0.35
MARGIN = 0.10
KINEMATICS_TOLERANCE_UM = 10

experiment = partial(
    simgate.Experiment,
    seeds=range(50),
    burned_seeds=CALIBRATION_SEEDS,
    policies=[POLICY],
    film="fixtures.so101.twin:film",
    notices=["The monitor is a simulation instrument, not a certified safety device."],
)
command_path = experiment(
    "monitor_command_path",
    question="Is a spike inserted after the policy caught before it is executed?",
    arms=["shadow", "enforced", "recover"],
    tiers=["near_nominal", "near_rate_spike", "far_nominal", "far_rate_spike"],
    follows={"enforced": "shadow", "recover": "shadow"},
    limits=["A positive control: it shows mediation, and nothing about the policy."],
)
under_bias = partial(
    experiment,
    arms=["shadow", "recover"],
    tiers=["nominal", "state_bias"],
    follows={"recover": "shadow"},
    after=[command_path],
    limits=[
        "One policy, one task and one kind of fault, in simulation.",
        "The bias ends after two chunks, so replanning can outlast it. A lasting one is untested.",
        "The experiments are never pooled. monitor_placement is the primary one.",
    ],
)
placement = under_bias(
    "monitor_placement", question="From a verified grasp, does recovery help under a state bias?"
)
full_task = under_bias(
    "monitor_full_task", question="With the cube on the table, does recovery help under that bias?"
)


@command_path.episodes
def test_command_path(
    case: Case, record: Recorder, leader: Leader | None, monitor_bench: "Bench"
) -> None:
    target, condition = case.tier.split("_", 1)
    # The tick moves with the seed, so that spikes fall at every place in a chunk.
    spike = CommandSpike(case.seed % 20, SPIKE_RAD) if condition == "rate_spike" else None
    metrics, trace = monitor_bench.run(case, leader, start=target, spike=spike)
    record(**metrics)
    record.trace(**trace)


@placement.episodes
@full_task.episodes
def test_task(case: Case, record: Recorder, leader: Leader | None, monitor_bench: "Bench") -> None:
    start = "grasped" if case.experiment == placement.name else "table"
    bias = StateBias(BIAS_RAD) if case.tier == "state_bias" else None
    metrics, trace = monitor_bench.run(case, leader, start=start, bias=bias)
    record(**metrics)
    record.trace(**trace)


def gate_of_all(function: Callable[..., Any]) -> Callable[..., Any]:
    return command_path.gate(placement.gate(full_task.gate(function)))


def cells(
    results: Results, metric: str, arms: list[str] | None = None, condition: str = ""
) -> Iterator[Sample]:
    for arm, tier in product(arms or results.design.arms, results.design.tiers):
        if tier.endswith(condition):
            yield results.sample(metric, arm=arm, tier=tier)


def always(samples: Iterable[Sample]) -> Check:
    return reduce(and_, (sample.all() for sample in samples))


def never(samples: Iterable[Sample]) -> Check:
    return reduce(and_, (sample.none() for sample in samples))


@gate_of_all
def test_kinematics_agree_with_the_simulator(results: Results) -> None:
    worst_um = max(sample.values.max() for sample in cells(results, "kinematics_error_um"))
    results.note(f"Largest gap over all recorded states: {worst_um:.2f} µm")
    assert worst_um <= KINEMATICS_TOLERANCE_UM


@gate_of_all
def test_nominal_episodes_are_left_alone(results: Results) -> None:
    untouched = never(cells(results, "refused", condition="nominal"))
    for traces in cells(results, "trace_sha256", [*results.design.follows], "nominal"):
        untouched &= traces.identical_to(results.traces(arm="shadow", tier=traces.column.tier))
    assert untouched


@gate_of_all
def test_no_refused_command_is_executed(results: Results) -> None:
    assert never(cells(results, "executed_forbidden", [*results.design.follows]))


@gate_of_all
def test_every_recovery_follows_the_sequence(results: Results) -> None:
    assert never(cells(results, "left_sequence", ["recover"]))


@gate_of_all
def test_every_pair_shares_its_prefix(results: Results) -> None:
    followers = [*results.design.follows]
    for check in PAIRING_CHECKS:
        for failed in cells(results, f"unpaired_{check}", followers):
            if seeds := list(compress(failed.seeds, failed.values)):
                results.note(f"{failed.column.cell} differs from shadow in {check}: seeds {seeds}")
    assert never(cells(results, "unpaired", followers))


@command_path.gate
def test_every_spike_is_caught(results: Results) -> None:
    assert always(cells(results, "spike_caught", condition="rate_spike"))


@placement.gate
@full_task.gate
def test_the_bias_reaches_the_policy_and_provokes_refusals(results: Results) -> None:
    assert always(cells(results, "bias_applied", condition="state_bias"))
    assert results.sample("refused", arm="shadow", tier="state_bias").mean().excludes(0)


@command_path.verdict
def test_mediation(results: Results) -> Verdict | None:
    if results.failing_gates:
        return None
    publish_claims(
        results,
        {
            "Every inserted spike is caught before it is executed": "supported",
            "Nominal episodes are untouched": "supported",
            "The policy makes such commands by itself": "not tested",
        },
    )
    return Verdict("mediated", "Every spike was refused, and none was executed outside shadow.")


@placement.verdict
@full_task.verdict
def test_recovery(results: Results) -> Verdict | None:
    if results.failing_gates:
        return None
    shadow, recover = cells(results, "success", condition="state_bias")
    gain = recover.difference(shadow)
    won, lost = (recover.values > shadow.values).sum(), (recover.values < shadow.values).sum()
    for seed in list(compress(shadow.seeds, recover.values != shadow.values))[:1]:
        for arm in results.design.arms:
            results.film(seed, arm=arm, tier="state_bias")
    moved, small = gain.excludes(0).holds, gain.within(-MARGIN, MARGIN).holds
    helps, hurts = moved and gain.point > 0, moved and gain.point < 0
    shown = {True: "supported", False: "not supported"}
    publish_claims(
        results,
        {
            "Nominal episodes are untouched": "supported",
            "The policy's own forbidden commands are stopped, with bounded recovery": "supported",
            "Recovery raises success under the bias": shown[helps],
            "Recovery lowers success under the bias": shown[hurts],
            f"Recovery changes success by at most {MARGIN}": shown[small],
            "Any of this holds on hardware, or for other faults": "not tested",
        },
    )
    names = {"recovery-helps": helps, "recovery-hurts": hurts, "no-difference": small}
    return Verdict(
        next((name for name, holds in names.items() if holds), "inconclusive"),
        f"Success under the bias: {recover.mean()} with recovery, {shadow.mean()} without; "
        f"paired difference {gain}. Discordant pairs: {won} for recovery, {lost} for shadow; "
        f"exact McNemar p = {gain.p_value:.3g}.",
    )


def publish_claims(results: Results, claims: dict[str, str]) -> None:
    for claim, status in claims.items():
        results.note(f"{status}: {claim}")
    table = "\n".join(f"{claim}\t{status}" for claim, status in claims.items())
    allure.attach(f"claim\tstatus\n{table}", "what is supported", allure.attachment_type.TSV)
