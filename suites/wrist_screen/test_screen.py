"""Stages 1 to 3: the same seeds under each feed, the abort gates and the verdict."""

from typing import Any

import pytest_simgate as simgate
from fixtures.wrist import gates
from fixtures.wrist.arms import play
from pytest_simgate import Case, Recorder, Results
from suites.wrist_screen.protocol import (
    P1,
    SANITY_BANDS,
    T1,
    W0,
    adapted,
    original,
    screen,
    subtle,
)  # fmt: skip
from suites.wrist_screen.verdict import finding


@screen.episodes
def test_episode(case: Case, record: Recorder, twin: Any, policy_named: Any) -> None:
    episode, metrics = play(twin, policy_named(case.tier), case.arm, case.seed)
    record(**metrics)
    record.trace(**episode.trace)


@original.gate
@adapted.gate
@subtle.gate
def test_spawns_are_paired_and_untouched(results: Results) -> None:
    """Every arm starts from the same bits, and the robot never strikes the cube during reset."""
    gates.assert_spawns_are_paired_and_untouched(results)


@original.gate
@adapted.gate
@subtle.gate
def test_each_feed_reached_the_policy(results: Results) -> None:
    """On every seed a feed changed its own camera's pixels, and left the other camera alone."""
    gates.assert_each_feed_reached_the_policy(results)


@original.gate
@adapted.gate
def test_baseline_is_in_its_sanity_band(results: Results) -> None:
    """The baseline is at no floor or ceiling, which could hide an effect."""
    policy = results.cells[0][1]
    metric, low, high = SANITY_BANDS[policy]
    rate = results.sample(metric, arm=W0, tier=policy).mean().point
    if not low <= rate <= high:
        results.pause(f"{policy} has {metric} {rate:.2f}, outside its band of {low} to {high}")


@original.gate
def test_positive_control_moves(results: Results) -> None:
    """With its top camera black, P1 engages or moves the cube differently."""
    pairs = [
        [results.sample(metric, arm=arm, tier=P1) for arm in (T1, W0)]
        for metric in ("engaged", "abs_progress_cm")
    ]
    effects = [control.difference(baseline) for control, baseline in pairs]
    for control, baseline in pairs:  # shown, not gated: 25 seeds can miss what 100 see
        control.first(25).difference(baseline.first(25))
    assert results.any_excludes(effects, 0)


@screen.verdict
def test_verdict(results: Results, reference: Any) -> simgate.Verdict | None:
    paused = {test_baseline_is_in_its_sanity_band.__name__}
    if set(results.failing_gates) - paused == {test_positive_control_moves.__name__}:
        return simgate.Verdict(
            "F-instrument",
            "Blacking out the top camera was not shown to move P1, so the screen cannot see an "
            "effect. Compare success rates with suites/twin_success instead.",
        )
    return None if results.failing_gates else finding(results, reference.name)
