"""The wrist screen's arms again, judged by success rate on a policy that has room to lose."""

from typing import Any

import pytest_simgate as simgate
from fixtures.so101_tasks.labels import step_labels
from fixtures.wrist import gates
from fixtures.wrist.arms import play
from pytest_simgate import Case, Estimate, Recorder, Results, Verdict

POLICY = "P2_sim_adapted"
BASELINE, CONTROL = "W0_baseline", "T1_top_blackout"
WRIST_ARMS = ("W1_blackout", "W2_freeze", "W3_arm_blur", "W4_materials")
MARGIN = 0.15

success = simgate.Experiment(
    "twin_success",
    question="Does what the wrist camera shows change how often the policy succeeds?",
    seeds=range(100, 200),  # not the screen's, whose result may have led here
    burned_seeds=range(1000, 10_000),
    arms=[BASELINE, CONTROL, *WRIST_ARMS],
    tiers=[POLICY],
    budget_episodes=600,
    policies=[POLICY],
    film="fixtures.wrist.arms:film",
    limits=[
        "One policy on one task, in simulation.",
        "Success says nothing of how real a feed looks: the wrist screen measures that.",
    ],
)
headroom = success.stage("headroom", arms=[BASELINE])
control = success.stage("control", arms=[CONTROL], after=[headroom])
wrist = success.stage("wrist", arms=WRIST_ARMS, after=[control])


@success.episodes
def test_episode(case: Case, record: Recorder, twin: Any, policy_named: Any) -> None:
    episode, metrics = play(twin, policy_named(case.tier), case.arm, case.seed)
    record(success=metrics.pop("success"), **metrics)
    record.trace(**episode.trace, **step_labels(episode.states))


def effect(results: Results, arm: str) -> Estimate:
    treated, baseline = (results.sample("success", arm=each) for each in (arm, BASELINE))
    return treated.difference(baseline)


@headroom.gate
def test_baseline_has_room_to_move(results: Results) -> None:
    """The baseline succeeds 20–80% of the time, so no floor or ceiling hides an effect."""
    assert results.sample("success", arm=BASELINE).mean().within(0.2, 0.8)


@control.gate
def test_positive_control_loses_successes(results: Results) -> None:
    """With its top camera black, the policy succeeds less often."""
    loss = effect(results, CONTROL)
    assert loss.at_most(0) & loss.excludes(0)


@control.gate
@wrist.gate
def test_spawns_are_paired_and_untouched(results: Results) -> None:
    """Every arm starts from the same bits, and the robot never strikes the cube during reset."""
    gates.assert_spawns_are_paired_and_untouched(results)


@control.gate
@wrist.gate
def test_each_feed_reached_the_policy(results: Results) -> None:
    """On every seed a feed changed its own camera's pixels, and left the other camera alone."""
    gates.assert_each_feed_reached_the_policy(results)


@success.verdict
def test_verdict(results: Results) -> Verdict | None:
    if results.failing_gates:
        return None
    effects = {arm: effect(results, arm) for arm in WRIST_ARMS}
    shown = results.each_excludes(list(effects.values()), 0)
    moved = [arm for arm, check in zip(effects, shown, strict=True) if check.holds]
    flat = [arm for arm in effects if effects[arm].within(-MARGIN, MARGIN).holds]
    unsettled = [arm for arm in effects if arm not in (*moved, *flat)]
    groups = {"Success moves with": moved, f"Within ±{MARGIN}": flat, "Not settled": unsettled}
    sentence = " ".join(f"{what}: {', '.join(arms)}." for what, arms in groups.items() if arms)
    return Verdict("moves" if moved else "inconclusive" if unsettled else "flat", sentence)
