"""The first stage: prove the instrument before spending the budget on it."""

import numpy as np
import pytest

from pytest_simgate import Case, Experiment, Recorder, Results
from pytest_simgate.honesty.reference import Moment
from pytest_simgate.protocols.wrist_screen import pictures
from pytest_simgate.protocols.wrist_screen.arms import AGAIN, IDENTITY, STILL, W0, W3
from pytest_simgate.protocols.wrist_screen.golden import TRANSFORMS, golden_frames
from pytest_simgate.protocols.wrist_screen.screen import Screen
from pytest_simgate.rollout.drivers import Idle
from pytest_simgate.rollout.episode import run_episode

MOST_SEEDS, FEWEST_SEEDS = 10, 3
OPENING_TICKS = 20
MAX_MASK_COVERAGE = 0.9


def declare_oracles(screen: Screen, name: str) -> Experiment:
    first, count = screen.policies[:1], max(len(screen.seeds) // 10, FEWEST_SEEDS)
    oracles = screen.companion(
        name,
        seeds=screen.seeds[: min(count, MOST_SEEDS)],
        arms=[*screen.arms, AGAIN, IDENTITY, STILL],
        tiers=screen.policies,
        fixed_seeds=True,
        timings=screen.timings,
        titles=screen.titles | {name: "instrument checks"},
        policies=screen.policies,
        question="Is the instrument sound: repeatable, still when told to be, and paired?",
    )
    repeats = oracles.stage("repeats", arms=[W0, AGAIN, IDENTITY])
    others = [arm for arm in screen.arms if arm not in (W0, W3)]
    oracles.stage("openings", arms=[*others, STILL], tiers=first)
    oracles.episodes(screen.test(test_oracle))
    repeats.gate(screen.test(test_transform_gives_its_golden_frame))
    repeats.gate(screen.test(test_baseline_repeats_bit_for_bit))
    if W3 in screen.arms:
        mask = oracles.stage("mask", arms=[W3], tiers=first, after=[repeats], when=screen.can_blur)
        mask.gate(screen.test(test_mask_finds_the_arm))
    oracles.gate(screen.test(test_every_arm_starts_in_the_same_state))
    oracles.gate(screen.test(test_a_still_policy_makes_no_progress))
    return oracles


def test_oracle(screen: Screen, case: Case, record: Recorder) -> None:
    screen.realism.check()
    policy, task = screen.policy(case.tier), screen.task
    if case.arm == STILL:
        episode = run_episode(task, Idle(like=policy), case.seed)
    else:
        is_whole = case.arm in (W0, AGAIN, IDENTITY)
        ticks = task.max_ticks if is_whole else min(OPENING_TICKS, task.max_ticks)
        episode = screen.play(policy, case.arm, case.seed, ticks)
    rules = screen.rules
    needed = [rules.metric, *rules.control_metrics, rules.sanity[case.tier][0]]
    record.episode(screen.require(episode, needed))
    if case.arm in (AGAIN, IDENTITY) and screen.is_stochastic(case.tier):
        record(replays=screen.replays(episode, case.seed))
    if (case.arm, case.tier) == (W0, screen.policies[0]):
        moment = Moment(case.seed, episode.trace, min(OPENING_TICKS, len(episode.actions)) // 2)
        record(arm_in_view=screen.offers_mask and screen.wrist_mask(moment).any())
        if case.seed == screen.seeds[0]:
            pictures.attach_contact_sheet(screen, {f"seed {case.seed}": moment})


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_transform_gives_its_golden_frame(_: Screen, transform: str) -> None:
    """Each feed turns a known frame into the expected one."""
    given, golden = golden_frames(transform)
    assert np.array_equal(given, golden)


@pytest.mark.parametrize("arm", [AGAIN, IDENTITY])
def test_baseline_repeats_bit_for_bit(screen: Screen, results: Results, arm: str) -> None:
    """Run again, with and without a feed that changes nothing, a seed gives the same trace.

    A policy that samples cannot repeat. Its start and first frame must, and so must its episode
    when the same actions are given again.
    """
    for policy in screen.policies:
        sampled = screen.is_stochastic(policy)
        for metric in ("start_sha256", "first_wrist_crc") if sampled else ("trace_sha256",):
            again, first = (results.sample(metric, arm=each, tier=policy) for each in (arm, W0))
            assert again.identical_to(first)
        if sampled:
            assert results.sample("replays", arm=arm, tier=policy).all()
            noise = screen.effect(results, arm, policy)
            results.note(f"{policy} is stochastic: its A/A noise is {noise}{screen.rules.unit}.")


def test_mask_finds_the_arm(screen: Screen, results: Results) -> None:
    """The mask for blurring the arm is neither empty nor the whole frame."""
    coverage = results.sample("mask_coverage", arm=W3, tier=screen.policies[0]).values
    results.note(f"The mask covers {coverage.min():.0%} to {coverage.max():.0%} of the wrist view.")
    assert coverage.min() > 0 and coverage.max() < MAX_MASK_COVERAGE


def test_every_arm_starts_in_the_same_state(screen: Screen, results: Results) -> None:
    baseline = results.starts(arm=W0, tier=screen.policies[0])
    for stage in (each for each in screen.oracles.stages if results.ran(each)):
        for arm, policy in stage.cells:
            assert results.starts(arm=arm, tier=policy).identical_to(baseline)


def test_a_still_policy_makes_no_progress(screen: Screen, results: Results) -> None:
    rules, cell = screen.rules, {"arm": STILL, "tier": screen.policies[0]}
    if rules.still_tolerance is None:
        metric, low, high = rules.sanity[screen.policies[0]]
        idle = results.sample(metric, **cell).values
        results.note(f"A policy that holds still has a mean {metric} of {idle.mean():.3g}.")
        # A few lucky starts are no fault, and these seeds are too few to hold a rate to its band.
        is_done = idle.mean() > 0.5 if idle.dtype == bool else low <= idle.mean() <= high
        assert not is_done, "the task is mostly done by doing nothing"
    else:
        drift = abs(results.sample(rules.metric, **cell).values).max()
        results.note(f"A policy that holds still has a |{rules.metric}| of at most {drift:.2g}.")
        assert drift <= rules.still_tolerance
