"""Stage 0: prove the instrument before spending the budget on it."""

from typing import Any

import numpy as np
import pytest

from fixtures.so101.expert import hold_still
from fixtures.so101.task import CHUNK_TICKS, MAX_TICKS, metrics
from fixtures.wrist import pictures
from fixtures.wrist.arms import handed, play
from fixtures.wrist.golden import TRANSFORMS, golden_frames
from pytest_simgate import Case, Recorder, Results
from pytest_simgate.rollout.episode import run_episode
from suites.wrist_screen.protocol import (
    ARMS,
    P1,
    POLICIES,
    W0,
    W1,
    W3,
    honesty,
    is_saturated,
    openings,
    oracles,
    repeats,
    scores,
)  # fmt: skip


@oracles.episodes
def test_oracle(case: Case, record: Recorder, twin: Any, policy_named: Any) -> None:
    if case.arm == "hold_still":
        episode = run_episode(twin, hold_still, case.seed, max_ticks=MAX_TICKS)
        measured = metrics(episode.states)
    else:
        ticks = 2 * CHUNK_TICKS if case.arm in ARMS[1:] else MAX_TICKS  # or only the opening
        episode, measured = play(twin, policy_named(case.tier), case.arm, case.seed, ticks)
    record(**measured)
    record.trace(**episode.trace)


@repeats.gate
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_transform_gives_its_golden_frame(transform: str) -> None:
    given, golden = golden_frames(transform)
    assert np.array_equal(given, golden)


@repeats.gate
@pytest.mark.parametrize("arm", ["W0_again", "identity"])
def test_baseline_repeats_bit_for_bit(results: Results, arm: str, simgate_settings: Any) -> None:
    """Run again, with and without a feed that changes nothing, W0 gives the same trace."""
    for policy in POLICIES:
        if policy in simgate_settings.stochastic_policies:
            again, first = (results.sample("progress_cm", arm=a, tier=policy) for a in (arm, W0))
            results.note(f"{policy} is stochastic: its A/A noise is {again.difference(first)} cm.")
        else:
            again, first = (results.traces(arm=each, tier=policy) for each in (arm, W0))
            assert again.identical_to(first)


@oracles.gate
def test_every_arm_starts_in_the_same_state(results: Results) -> None:
    for arm, policy in openings.cells:
        assert results.starts(arm=arm, tier=policy).identical_to(results.starts(arm=W0, tier=P1))


@oracles.gate
def test_a_still_policy_makes_no_progress(results: Results) -> None:
    drift_cm = abs(results.sample("progress_cm", arm="hold_still", tier=P1).values).max()
    results.note(f"The largest |progress| of a policy that holds still is {drift_cm:.2g} cm.")
    assert drift_cm <= 0.01


@honesty.episodes
def test_pose(case: Case, record: Recorder, twin: Any, judge: Any, reference: Any) -> None:
    pose = judge.pose(
        case.seed, case.tier, "calibration" if case.arm == "calibration" else "held_out"
    )
    if case.arm in ARMS:
        states = [reference.state(pose._replace(tick=0)), reference.state(pose)]
        frame = handed(case.arm, twin, states).images["wrist"]
    else:
        frame = reference.frame(pose)
    record(distance=judge.distance(frame, case.tier), episode=pose.episode)


@honesty.gate
def test_mask_finds_the_arm(results: Results, twin: Any, judge: Any, reference: Any) -> None:
    """W3's mask, on three poses, is neither empty nor the whole frame."""
    poses = [judge.pose(index, "manipulation") for index in (0, 50, 99)]
    pictures.attach_contact_sheet(twin, reference, poses)
    for pose in poses:
        coverage = twin.observe_at(reference.state(pose)).arm_masks["wrist"].mean()
        assert 0.01 < coverage < 0.9


@honesty.gate
def test_real_footage_reads_as_real(results: Results) -> None:
    """Real footage reads as real: its AUROC against other real footage is at most 0.65."""
    calibration = scores(results, "calibration").auroc(scores(results, "real"))
    if calibration.point < 0.35:
        results.note("Calibration is below 0.35, so these scores can only support 'fake'.")
    assert calibration.point <= 0.65


@honesty.gate
def test_degraded_feeds_are_less_honest(results: Results) -> None:
    """W1 and W3 are easier to tell from real footage than W0."""
    real, baseline = scores(results, "real"), scores(results, W0)
    for arm in ARMS:
        scores(results, arm).auroc(real)
    scores(results, W0, "reset").auroc(scores(results, "real", "reset"))
    saturated = is_saturated(results, W0)
    if saturated:
        results.note("SATURATED: even W0 is plainly fake, so mean distance orders the feeds.")
    for arm in (W1, W3):
        degraded = scores(results, arm)
        loss = (
            degraded.difference(baseline)
            if saturated
            else degraded.auroc_difference(baseline, real)
        )
        assert loss.excludes(0) & loss.at_least(0)
