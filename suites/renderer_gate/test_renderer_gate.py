"""May this change to rendering merge? Run with --simgate-baseline origin/main."""

from typing import Any

import pytest

import pytest_simgate as simgate
from fixtures.renderer import probes
from fixtures.so101.task import MAX_TICKS, metrics
from fixtures.wrist.pictures import attach_frames
from fixtures.wrist.reference import STAND_IN
from pytest_simgate import Case, Leader, Recorder, Results
from pytest_simgate.honesty.poses import POSE_COUNTS
from pytest_simgate.rollout.episode import run_episode
from pytest_simgate.rollout.feeds import Blackout
from pytest_simgate.stats.ranks import SATURATED_AUROC

POLICY = "P2_sim_adapted"
MARGINS = {"success": 0.10, "progress_cm": 1.5}
HONESTY_MARGIN_AUROC = 0.05
SATURATED_DISTANCE_RATIO = 1.05
RENDER_TIME_RATIO = 1.5
SIDES = ("base", "candidate")
CAMERAS = ("wrist", "top")

physics = simgate.Experiment(
    "renderer_physics",
    seeds=range(20),
    arms=SIDES,
    tiers=["expert", "clumsy"],
    follows={"candidate": "base"},
    fixed_seeds=True,
)
honesty = simgate.Experiment(
    "renderer_honesty",
    seeds=range(POSE_COUNTS["manipulation", "held_out"]),  # each is a held-out pose
    arms=["real", *SIDES],
    fixed_seeds=True,
    stand_in=STAND_IN,
)
timing = simgate.Experiment("renderer_time", seeds=range(30), fixed_seeds=True)
control = simgate.Experiment(
    "renderer_control",
    seeds=range(100),
    arms=["base", *(f"black_{camera}" for camera in CAMERAS)],
    sequential=simgate.Sequential(),
    baseline_arms=["base", *(f"black_{camera}" for camera in CAMERAS)],
    fixed_seeds=True,
)
behaviour = simgate.Experiment(
    "renderer_gate",
    seeds=range(400),
    arms=SIDES,
    reads=[physics, honesty, timing, control],
    sequential=simgate.Sequential(stop_at_first_failure=True),
    baseline_arms=["base"],
    burned_seeds=range(1000, 10_000),
    policies=[POLICY],
    film="fixtures.so101.twin:film",
    question="May this change to rendering merge?",
    limits=[
        f"Behaviour is that of one policy, {POLICY}, on one task.",
        "Videos replay both sides' recorded states with the base's renderer.",
    ],
)


@physics.episodes
def test_same_actions(case: Case, record: Recorder, sides: Any, leader: Leader | None) -> None:
    if leader:
        actions = leader.trace["actions"]
        episode = run_episode(sides[case.arm], lambda _: actions, case.seed, max_ticks=len(actions))
    else:
        driver = probes.driver(case.tier, case.seed)
        episode = run_episode(sides[case.arm], driver, case.seed, max_ticks=70)
    record(ticks=len(episode.actions))
    record.trace(**episode.trace)


@physics.gate
def test_physics_is_untouched(results: Results) -> None:
    """The same actions give bit-identical states."""
    for tier in physics.tiers:
        base, candidate = (results.traces(arm=side, tier=tier) for side in SIDES)
        assert candidate.identical_to(base)


@honesty.episodes
def test_pose(case: Case, record: Recorder, sides: Any, judge: Any, reference: Any) -> None:
    pose = judge.pose(case.seed, "manipulation")
    if case.arm == "real":
        frame = reference.frame(pose)
    else:
        frame = sides[case.arm].observe_at(reference.state(pose)).images["wrist"]
    record(distance=judge.distance(frame, "manipulation"), episode=pose.episode)


@honesty.gate
def test_honesty_is_no_worse(results: Results, sides: Any, judge: Any, reference: Any) -> None:
    """At manipulation poses, the wrist frames are no easier to tell from real footage."""
    state = reference.state(judge.pose(50, "manipulation"))
    rows = probes.before_after_difference(sides, state)
    attach_frames("Before, after and difference", rows, ["before", "after", "difference × 8"])
    real, base, candidate = (
        results.sample("distance", arm=arm, cluster_by="episode") for arm in honesty.arms
    )
    # Near 1 an AUROC has no room left to rise by the margin, so it could never block.
    if base.auroc(real).point < SATURATED_AUROC - 2 * HONESTY_MARGIN_AUROC:
        assert candidate.auroc_difference(base, real).at_most(HONESTY_MARGIN_AUROC)
    else:
        results.note("SATURATED: the base is plainly fake, so mean distances are compared.")
        assert candidate.ratio(base).at_most(SATURATED_DISTANCE_RATIO)


@timing.episodes
def test_render(case: Case, record: Recorder, sides: Any, judge: Any, reference: Any) -> None:
    poses = [judge.pose(3 * case.seed + offset, "manipulation") for offset in range(2)]
    record(**probes.render_times_ms(sides, [reference.state(pose) for pose in poses]))


@timing.gate
def test_rendering_is_not_much_slower(results: Results) -> None:
    """Render time, measured interleaved, is within the declared ratio of the base's."""
    slowdown = results.sample("candidate_ms").ratio(results.sample("base_ms"))
    assert slowdown.at_most(RENDER_TIME_RATIO)


@control.episodes
@behaviour.episodes
def test_episode(case: Case, record: Recorder, sides: Any, policy_named: Any) -> None:
    simulator = sides.get(case.arm, sides["base"])
    feeds = [] if case.arm in SIDES else [Blackout(case.arm.removeprefix("black_"))]
    policy = policy_named(POLICY)
    episode = run_episode(simulator, policy, case.seed, max_ticks=MAX_TICKS, feeds=feeds)
    record(**metrics(episode.states))
    record.trace(**episode.trace)


@control.gate
@pytest.mark.parametrize("camera", CAMERAS)
def test_policy_would_notice_a_broken_camera(results: Results, camera: str) -> None:
    """With this camera black, success falls by more than the margin."""
    broken, base = (results.sample("success", arm=arm) for arm in (f"black_{camera}", "base"))
    assert broken.difference(base).at_most(-MARGINS["success"])


@behaviour.gate
@pytest.mark.parametrize("metric", MARGINS)
def test_behaviour_is_no_worse(results: Results, metric: str) -> None:
    """Paired by seed, the candidate is within the margin of the base or better."""
    base, candidate = (results.sample(metric, arm=side) for side in SIDES)
    assert candidate.difference(base).at_least(-MARGINS[metric])


@behaviour.verdict
def test_verdict(results: Results) -> simgate.Verdict:
    if blockers := ", ".join(dict.fromkeys(results.failing_gates)):
        return simgate.Verdict("blocked", f"This change may not merge: {blockers} did not pass.")
    return simgate.Verdict("merge", "Physics, behaviour, honesty and speed all hold up.")
