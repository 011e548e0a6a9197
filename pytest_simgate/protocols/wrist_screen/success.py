"""The wrist screen's arms again, judged by success rate on a policy that has room to lose."""

from collections.abc import Callable, Iterable, Mapping

from pytest_simgate import Case, Estimate, Recorder, Results, Task, Verdict
from pytest_simgate.protocols import wording
from pytest_simgate.protocols.base import GivenPolicy, not_asked
from pytest_simgate.protocols.wrist_screen import cell_gates
from pytest_simgate.protocols.wrist_screen.arms import (
    T1,
    TREATMENTS,
    W0,
    W1,
    W2,
    W3,
    W4,
    FeedProtocol,
    SecondLook,
)
from pytest_simgate.rollout.observation import Array
from pytest_simgate.sims.film import handed_ticks

HEADROOM = (0.2, 0.8)


class SuccessTier(FeedProtocol):
    margin: float
    labels: Callable[[Array], Mapping[str, Array]] | None


def wrist_success(
    task: Task,
    *,
    policy: GivenPolicy,
    policy_name: str = "policy",
    wrist: str | None = None,
    control: str | None = None,
    seeds: Iterable[int] = range(100),
    name: str = "wrist_success",
    margin: float = 0.15,
    arm_mask: bool = True,
    second_look: SecondLook | None = None,
    labels: Callable[[Array], Mapping[str, Array]] | None = None,
    burned_seeds: Iterable[int] | None = None,
) -> SuccessTier:
    """Does what the wrist camera shows change how often the policy succeeds?

    It follows up a screen that ended near a success floor. The verdict is `moves` if a wrist feed
    changes success (Holm-corrected), `flat` if all are within the margin, or `inconclusive`.

    Args:
        policy, policy_name: The policy, and its name for `--simgate-policy`.
        labels: `labels(states)` gives further arrays for each trace.
        task, wrist, control, seeds, name, margin, arm_mask, second_look, burned_seeds: As for
            `wrist_screen`.
    """
    feeds = [W1, W2, *[W3] * arm_mask, *[W4] * (second_look is not None)]
    tier = SuccessTier(
        name,
        seeds,
        task,
        {policy_name: policy},
        wrist=wrist,
        control=control,
        second_look=second_look,
        arms=[W0, T1, *feeds],
        tiers=[policy_name],
        burned_seeds=burned_seeds,
        question="Does what the wrist camera shows change how often the policy succeeds?",
        limits=[
            "One policy on one task, in simulation.",
            "Success says nothing of how real a feed looks: the wrist screen measures that.",
        ],
    )
    tier.margin, tier.labels = margin, labels
    tier.freeze(margin=margin)
    headroom = tier.stage("headroom", arms=[W0])
    positive = tier.stage("control", arms=[T1], after=[headroom])
    treated = tier.stage("wrist", arms=feeds, after=[positive])
    tier.episodes(tier.test(test_episode))
    headroom.gate(tier.test(test_baseline_has_room_to_move))
    positive.gate(tier.test(test_positive_control_loses_successes))
    for stage in (positive, treated):
        stage.gate(tier.test(cell_gates.test_spawns_are_paired_and_untouched))
        stage.gate(tier.test(cell_gates.test_each_feed_reached_the_policy))
    tier.verdict(tier.test(test_verdict))
    return tier


def test_episode(tier: SuccessTier, case: Case, record: Recorder) -> None:
    episode = tier.require(tier.play(tier.policy(), case.arm, case.seed), ["success"])
    labels = tier.labels(episode.states) if tier.labels else {}
    record.episode(episode, **{**handed_ticks(episode), **labels})


def _effect(results: Results, arm: str) -> Estimate:
    treated, baseline = (results.sample("success", arm=each) for each in (arm, W0))
    return treated.difference(baseline)


def test_baseline_has_room_to_move(_: SuccessTier, results: Results) -> None:
    """The baseline succeeds 20–80% of the time, so no floor or ceiling hides an effect."""
    assert results.sample("success", arm=W0).mean().within(*HEADROOM)


def test_positive_control_loses_successes(_: SuccessTier, results: Results) -> None:
    """With the control camera black, the policy succeeds less often."""
    loss = _effect(results, T1)
    assert loss.at_most(0) & loss.excludes(0)


def test_verdict(tier: SuccessTier, results: Results) -> Verdict | None:
    if results.failing_gates:
        return None
    effects = {arm: _effect(results, arm) for arm in tier.arms if arm not in (W0, T1)}
    shown = results.each_excludes(list(effects.values()), 0)
    moved = [arm for arm, check in zip(effects, shown, strict=True) if check.holds]
    flat = [arm for arm in effects if effects[arm].within(-tier.margin, tier.margin).holds]
    unsettled = [arm for arm in effects if arm not in (*moved, *flat)]
    margin = f"Within the margin of {wording.amount('success', tier.margin)}"
    groups = {"Success moves with": moved, margin: flat, "Not settled": unsettled}
    listed = " ".join(
        f"{what}: {', '.join(map(results.design.title, arms))}."
        for what, arms in groups.items()
        if arms
    )
    others = "" if moved else tier.other_views()
    gaps = not_asked(tier.titles[arm] for arm in (W3, W4) if arm not in effects)
    name = "moves" if moved else "inconclusive" if unsettled or others else "flat"
    answer = {"moves": "Yes", "flat": "No", "inconclusive": "Cannot tell"}[name]
    largest = max(moved or effects, key=lambda arm: abs(effects[arm].point))
    results.rests_on(effects[largest])
    levels = wording.against(*(results.sample("success", arm=arm) for arm in (largest, W0)))
    size = f"With {TREATMENTS[largest]}, the policy {levels}"
    change = wording.change("success", effects[largest])
    return Verdict(name, f"{answer}. {size}: a change of {change}. {listed}{others}{gaps}")
