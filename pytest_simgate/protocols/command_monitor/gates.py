"""What the monitor must prove, and what its experiments then find."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import compress, product
from operator import and_

import allure

from pytest_simgate import Check, Results, Sample, Verdict
from pytest_simgate.protocols import wording
from pytest_simgate.protocols.base import not_asked
from pytest_simgate.protocols.command_monitor.bench import BIAS, NOMINAL, SPIKE, Bench
from pytest_simgate.rollout.monitor.audit import PAIRING_CHECKS

MARGIN = 0.10
KINEMATICS_TOLERANCE_UM = 10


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


def has_kinematics(results: Results) -> bool:
    design = results.design
    recorded = results.metrics(design.seeds[0], arm=design.arms[0], tier=design.tiers[0])
    return "kinematics_error_um" in recorded


def _gaps(results: Results) -> str:
    return not_asked(["the workspace rule, for want of a URDF"] * (not has_kinematics(results)))


def test_kinematics_agree_with_the_simulator(_: Bench, results: Results) -> None:
    worst_um = max(sample.values.max() for sample in cells(results, "kinematics_error_um"))
    results.note(f"Largest gap over all recorded states: {worst_um:.2f} µm")
    assert worst_um <= KINEMATICS_TOLERANCE_UM


def test_nominal_episodes_are_left_alone(_: Bench, results: Results) -> None:
    untouched = never(cells(results, "refused", condition=NOMINAL))
    for traces in cells(results, "trace_sha256", [*results.design.follows], NOMINAL):
        untouched &= traces.identical_to(results.traces(arm="shadow", tier=traces.column.tier))
    assert untouched


def test_no_refused_command_is_executed(_: Bench, results: Results) -> None:
    assert never(cells(results, "executed_forbidden", [*results.design.follows]))


def test_every_recovery_follows_the_sequence(_: Bench, results: Results) -> None:
    assert never(cells(results, "left_sequence", ["recover"]))


def test_every_pair_shares_its_prefix(_: Bench, results: Results) -> None:
    followers = [*results.design.follows]
    for check in PAIRING_CHECKS:
        for failed in cells(results, f"unpaired_{check}", followers):
            if seeds := list(compress(failed.seeds, failed.values)):
                results.note(f"{failed.column.cell} differs from shadow in {check}: seeds {seeds}")
    assert never(cells(results, "unpaired", followers))


OF_EVERY_EXPERIMENT = (
    test_nominal_episodes_are_left_alone,
    test_no_refused_command_is_executed,
    test_every_recovery_follows_the_sequence,
    test_every_pair_shares_its_prefix,
)


def test_every_spike_is_caught(_: Bench, results: Results) -> None:
    assert never(cells(results, "spike_missed", condition=SPIKE))
    for due in cells(results, "spike_was_due", condition=SPIKE):
        assert due.values.any(), "every episode ended before its spike"


def test_the_bias_reaches_the_policy_and_provokes_refusals(_: Bench, results: Results) -> None:
    assert always(cells(results, "bias_applied", condition=BIAS))
    assert results.sample("refused", arm="shadow", tier=BIAS).mean().excludes(0)


def test_mediation(_: Bench, results: Results) -> Verdict | None:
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
    due = cells(results, "spike_was_due", [*results.design.follows], SPIKE)
    count = sum(int(each.values.sum()) for each in due)
    sentence = f"Yes. With the monitor on, all {count} spikes were refused, and none was executed."
    return Verdict("mediated", sentence + _gaps(results))


def test_recovery(_: Bench, results: Results) -> Verdict | None:
    if results.failing_gates:
        return None
    shadow, recover = cells(results, "success", condition=BIAS)
    gain = recover.difference(shadow)
    won, lost = (recover.values > shadow.values).sum(), (recover.values < shadow.values).sum()
    for seed in list(compress(shadow.seeds, recover.values != shadow.values))[:1]:
        for arm in results.design.arms:
            results.film(seed, arm=arm, tier=BIAS)
    # Two arms that never succeed do not differ, and that says nothing of recovery.
    has_room = results.sample("success", arm="shadow", tier=NOMINAL).values.mean() > MARGIN
    moved, small = gain.excludes(0).holds, gain.within(-MARGIN, MARGIN).holds and has_room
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
    answers = {
        ("recovery-helps", "Yes"): helps,
        ("recovery-hurts", "No, it hurts"): hurts,
        ("no-difference", "No"): small,
        ("inconclusive", "Cannot tell"): True,
    }
    name, answer = next(each for each, holds in answers.items() if holds)
    results.rests_on(gain)
    return Verdict(
        name,
        f"{answer}. With recovery the policy {wording.against(recover, shadow)} without: a change "
        f"of {wording.change('success', gain)}. Recovery won {won} seeds and lost {lost}; "
        f"exact McNemar p = {gain.p_value:.3g}.{_gaps(results)}",
    )


def publish_claims(results: Results, claims: dict[str, str]) -> None:
    for claim, status in claims.items():
        results.note(f"{status}: {claim}")
    table = "\n".join(f"{claim}\t{status}" for claim, status in claims.items())
    allure.attach(f"claim\tstatus\n{table}", "what is supported", allure.attachment_type.TSV)
