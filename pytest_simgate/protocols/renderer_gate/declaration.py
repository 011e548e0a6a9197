"""The renderer gate's experiments, and its behaviour gates and verdict."""

from collections.abc import Iterable, Mapping, Sequence

import pytest

from pytest_simgate import Case, Recorder, Results, Sequential, Task, Verdict
from pytest_simgate.errors import DesignError
from pytest_simgate.honesty.reference import StandIn
from pytest_simgate.plugin.settings import options
from pytest_simgate.protocols import wording
from pytest_simgate.protocols.base import GivenPolicy, not_asked, other_task
from pytest_simgate.protocols.renderer_gate import probes
from pytest_simgate.protocols.renderer_gate.gate import (
    BASE,
    EVERY_CAMERA,
    SIDES,
    Gate,
    Rules,
    black_arm,
)
from pytest_simgate.rollout.episode import Policy, run_episode
from pytest_simgate.sims.film import handed_ticks
from pytest_simgate.stats.ranks import SATURATED_AUROC

CONTROL_SEEDS = 100
MARGINS = {"success": 0.10}
_REASONS = {
    "test_physics_is_untouched": "the same actions no longer give the same episode",
    "test_rendering_is_not_much_slower": "drawing is not shown to be fast enough",
    "test_honesty_is_no_worse": "the frames are not shown to look as real as before",
    "test_honesty_would_notice_a_black_frame": "the fakeness score may miss even a black frame",
    "test_policy_would_notice_a_broken_camera": "the policy may not notice even a black camera",
    "test_behaviour_is_no_worse": "behaviour is worse, or is not shown to be within its margin",
}


def renderer_gate(
    task: Task,
    *,
    policy: GivenPolicy,
    policy_name: str = "policy",
    seeds: Iterable[int] = range(400),
    name: str = "renderer_gate",
    margins: Mapping[str, float] = MARGINS,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    time_ratio: float = 1.5,
    cameras: Sequence[str] = (EVERY_CAMERA,),
    wrist: str | None = None,
    stand_in: StandIn | None = None,
    expert: Policy | None = None,
    burned_seeds: Iterable[int] | None = None,
) -> Gate:
    """Does the working tree draw this task no worse than `--simgate-baseline` does?

    Physics is compared on 20 whole episodes, with the expert and with a clumsy driver. Time is the
    mean over 5 ticks of each of 20 episodes: the sides take turns, and each tick counts with the
    better of two times. Given footage, fakeness on 100 poses may rise by 0.05, or where AUROC
    cannot measure, the mean distance by 5%. A black frame must be 5% farther than the base's. Where
    the base is saturated, `merge` makes no claim on realism.

    Under `--simgate-env` only `seeds`, `name`, `time_ratio` and `burned_seeds` are kept.

    Args:
        task: It needs a camera.
        policy, policy_name: The policy, and its name for `--simgate-policy`.
        seeds: The most that behaviour may take. It is first tried on 20.
        margins: For each metric, the loss to tolerate. Higher must be better.
        bounds: The lowest and highest value of each metric that is not a success. With them it can
            pass early.
        time_ratio: How much slower a drawn step may be.
        cameras: Those that the policy must be shown to need, each blacked out in turn: the first
            metric must fall by more than its margin. By default all at once.
        expert: Drives the physics check and the poses for footage. By default the policy.
        wrist, stand_in: As for `wrist_screen`.
        name, burned_seeds: As for an `Experiment`.
    """
    if other := other_task(settings := options()):
        task, (policy_name, policy) = other, next(iter(settings.policies.items()))
        margins, cameras, wrist, stand_in, expert = MARGINS, (EVERY_CAMERA,), None, None, None
        bounds = None
    if (
        not margins
        or not all(margin > 0 for margin in margins.values())
        or margins.get("success", 0) >= 1
    ):
        raise DesignError("margins gives each metric the loss to tolerate, as in {'success': 0.10}")
    if isinstance(cameras, str) or not cameras:
        raise DesignError("cameras lists those that the policy must be shown to need")

    gate = Gate(
        name,
        seeds,
        task,
        {policy_name: policy},
        rules=Rules(dict(margins), list(cameras), wrist, time_ratio),
        stand_in=stand_in,
        expert=expert,
        arms=SIDES,
        sequential=Sequential(stop_at_first_failure=True),
        bounds=bounds,
        baseline_arms=[BASE],
        starts_differ=True,  # a change may move them, and the physics gate then blocks it
        burned_seeds=burned_seeds,
        question="May this change to rendering merge?",
        decides=("The change may merge", "The change may not merge"),
        limits=["Behaviour is that of one policy on one task."],
    )
    gate.is_retargeted, prefix = other is not None, name.removesuffix("_gate")
    control_arms = [BASE, *map(black_arm, cameras)]
    control = gate.companion(
        f"{prefix}_control",
        seeds=gate.seeds[:CONTROL_SEEDS],
        arms=control_arms,
        sequential=Sequential(),
        bounds=bounds,
        baseline_arms=control_arms,
        fixed_seeds=True,
        film=gate.film,
        titles=gate.titles | {black_arm(each): f"camera black: {each}" for each in cameras},
    )
    gate.reads = [*probes.declare_probes(gate, prefix), control]
    for experiment in (control, gate):
        experiment.episodes(gate.test(test_episode))
    notices = gate.test(test_policy_would_notice_a_broken_camera)
    control.gate(pytest.mark.parametrize("camera", cameras)(notices))
    gate.gate(
        pytest.mark.parametrize("metric", list(margins))(gate.test(test_behaviour_is_no_worse))
    )
    gate.verdict(gate.test(test_verdict))
    return gate


def test_episode(gate: Gate, case: Case, record: Recorder) -> None:
    side, feeds = gate.seen_by(case.arm)
    episode = run_episode(side, gate.policy(), case.seed, feeds=feeds)
    record.episode(gate.require(episode, gate.rules.margins), **handed_ticks(episode))


def test_policy_would_notice_a_broken_camera(gate: Gate, results: Results, camera: str) -> None:
    """With this camera black, the policy loses more than the margin."""
    metric, margin = next(iter(gate.rules.margins.items()))
    broken, base = (results.sample(metric, arm=arm) for arm in (black_arm(camera), BASE))
    assert broken.difference(base).at_most(-margin)


def test_behaviour_is_no_worse(gate: Gate, results: Results, metric: str) -> None:
    """Paired by seed, the candidate is within the margin of the base or better."""
    base, candidate = (results.sample(metric, arm=side) for side in SIDES)
    assert candidate.difference(base).at_least(-gate.rules.margins[metric])


def test_verdict(gate: Gate, results: Results) -> Verdict:
    probes.attach_before_and_after(gate)
    levels = results.of(gate.timing).sample("pixel_change_levels").values
    seen = (
        f"It changes the frames by a mean of {levels.mean():.3g} of 255 levels."
        if levels.any()
        else "It changes no pixel of the frames compared."
    )
    gap = _honesty_gap(gate, results)
    seen += not_asked([gap] * bool(gap))
    size = _behaviour(gate, results)
    if blockers := list(dict.fromkeys(results.failing_gates)):
        reasons = "; ".join(
            f"{_REASONS.get(each, 'a gate did not pass')} ({each})" for each in blockers
        )
        if results.failed(test_behaviour_is_no_worse):
            return Verdict("blocked", f"No. {size} It is blocked since {reasons}. {seen}")
        return Verdict("blocked", f"No. It is blocked since {reasons}. {seen} {size}")
    held = "Physics, behaviour and speed" if gap else "Physics, behaviour, realism and speed"
    return Verdict("merge", f"Yes. {size} {held} all hold up. {seen}")


def _behaviour(gate: Gate, results: Results) -> str:
    """In the first metric that is not within its margin, or else the first."""
    margins = gate.rules.margins
    sides = {name: [results.sample(name, arm=arm) for arm in SIDES[::-1]] for name in margins}
    changes = {name: candidate.difference(base) for name, (candidate, base) in sides.items()}
    metric = min(margins, key=lambda name: changes[name].at_least(-margins[name]).holds)
    results.rests_on(changes[metric])
    return (
        f"With this change the policy {wording.against(*sides[metric])}: a change of "
        f"{wording.change(metric, changes[metric])}, where the margin allows a loss of "
        f"{wording.amount(metric, margins[metric])}."
    )


def _honesty_gap(gate: Gate, results: Results) -> str:
    if not gate.honesty:
        return "how real the frames look, for want of real footage"
    base, real = (gate.distances(results, arm) for arm in (BASE, "real"))
    # Footage of another camera or scene reads just so, and says nothing about this one.
    if base.auroc(real).point >= SATURATED_AUROC:
        return (
            "how real the frames look, since even the base is wholly unlike this footage: only "
            "their distance from it was checked"
        )
    return ""
