"""The wrist screen's design: who sees what, in which order, and what stops it."""

from collections.abc import Iterable, Mapping, Sequence

from pytest_simgate import Case, Recorder, Results, Stage, Task, Verdict
from pytest_simgate.errors import DesignError, unknown
from pytest_simgate.honesty.reference import StandIn
from pytest_simgate.plugin.settings import options
from pytest_simgate.protocols.base import GivenPolicy, other_task
from pytest_simgate.protocols.wrist_screen import cell_gates
from pytest_simgate.protocols.wrist_screen.arms import T1, W0, W1, W2, W3, W4, SecondLook
from pytest_simgate.protocols.wrist_screen.honesty import declare_honesty
from pytest_simgate.protocols.wrist_screen.oracles import declare_oracles
from pytest_simgate.protocols.wrist_screen.screen import Band, Rules, Screen
from pytest_simgate.protocols.wrist_screen.verdict import finding
from pytest_simgate.rollout.episode import Policy
from pytest_simgate.sims.film import handed_ticks

SUCCESS_MARGIN = 0.10
SUCCESS_BAND: Band = ("success", 0.1, 1.0)
_LIMITS = [
    "A policy near its success floor has little to lose, which weakens a null.",
    "This is simulation, on one task.",
    "Only colour frames are changed, and not depth or features that the environment derives.",
]


def wrist_screen(
    task: Task,
    *,
    policies: Mapping[str, GivenPolicy],
    wrist: str | None = None,
    control: str | None = None,
    seeds: Iterable[int] = range(100),
    name: str = "wrist_screen",
    metric: str = "success",
    margin: float | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    control_metrics: Sequence[str] = (),
    sanity: Mapping[str, Band] | None = None,
    still_tolerance: float | None = None,
    arm_mask: bool | None = None,
    second_look: SecondLook | None = None,
    stand_in: StandIn | None = None,
    expert: Policy | None = None,
    burned_seeds: Iterable[int] | None = None,
    limits: Iterable[str] = (),
) -> Screen:
    """Does what the wrist camera shows, and how real the arm looks in it, move these policies?

    Each stage is a hard stop, and a failed gate means no claim:

    - `wrist_oracles`, on 3 to 10 seeds: each feed gives its golden frame, W0 repeats bit for bit,
      the mask finds the arm, and a still policy gets nowhere. A stochastic policy gets the noise
      between two runs of W0 reported instead.
    - `wrist_honesty`, given footage, on 100 held-out poses: real footage reads as real, W1 is faker
      than W0, and so is W3 where AUROC can measure.
    - W0, W1 and T1 for each policy. Then, only if W1 moved one, W2 and W4 (`subtle`) and W3
      (`blur`).

    Each episode also records its latency per replan, W3's mask coverage and checksums of the frames
    handed over. Under `--simgate-env` only `seeds`, `name` and `burned_seeds` are kept.

    Args:
        task: It needs a camera.
        policies: By name. Each is a tier, and `--simgate-policy NAME=SPEC` replaces one.
        wrist: The camera under test. By default the one with "wrist", "hand" or "gripper" in its
            name.
        control: The camera that the policy is known to need. By default all the others, or else the
            wrist.
        metric, margin: What is compared with W0, and the largest change that does not matter: by
            default 0.10 of success. Any other metric needs a margin.
        control_metrics: The positive control must move one of these. By default the metric.
        sanity: For each policy, `(metric, low, high)`: the band that its baseline must lie in, or
            the run pauses. By default success from 0.1 to 1.
        still_tolerance: The most that the metric may read for a policy that holds still. Without
            it, such a policy must not mostly succeed.
        arm_mask: False leaves out W3, and True makes a missing mask a failure. The mask is
            ManiSkill's or MuJoCo's own segmentation, or else the environment's `arm_mask(camera)`.
            A MuJoCo frame that a wrapper has cropped or flipped has none.
        second_look: `second_look(simulator, camera)` returns the frame with a more realistic arm,
            for W4.
        stand_in: Simulated footage, until `--simgate-reference` gives real footage.
        expert: Drives the simulator to the poses that footage is compared with. By default the
            first policy.
        seeds, name, bounds, burned_seeds, limits: As for an `Experiment`.
    """
    if other := other_task(settings := options()):
        task, policies, wrist, control, limits = other, settings.policies, None, None, ()
        metric, margin, control_metrics, sanity, still_tolerance = "success", None, (), None, None
        arm_mask = second_look = stand_in = expert = bounds = None
    if not isinstance(policies, Mapping):
        raise DesignError("name each policy: policies={'mine': 'lab:load'}")
    margin = SUCCESS_MARGIN if margin is None and metric == "success" else margin
    if margin is None or not 0 < margin < (1 if metric == "success" else float("inf")):
        raise DesignError(f"give the margin for {metric}: the largest change that does not matter")
    for stranger in (sanity or {}).keys() - policies.keys():
        raise unknown("policy name", stranger, policies)

    bands = dict.fromkeys(policies, SUCCESS_BAND) | dict(sanity or {})
    optional = [W3] * (arm_mask is not False) + [W4] * (second_look is not None)
    screen = Screen(
        name,
        seeds,
        task,
        policies,
        rules=Rules(metric, margin, control_metrics or [metric], bands, still_tolerance, arm_mask),
        wrist=wrist,
        control=control,
        second_look=second_look,
        stand_in=stand_in,
        expert=expert,
        arms=[W0, W1, W2, *optional, T1],
        tiers=policies,
        bounds=bounds,
        burned_seeds=burned_seeds,
        question="Does the fakeness of the simulated wrist camera change what the policy does?",
        limits=[*_LIMITS, *limits],
    )
    screen.is_retargeted = other is not None
    prefix = name.removesuffix("_screen")
    screen.oracles = declare_oracles(screen, f"{prefix}_oracles")
    screen.honesty = declare_honesty(screen, f"{prefix}_honesty") if screen.stand_in else None
    screen.after = [each for each in (screen.oracles, screen.honesty) if each]
    _declare_stages(screen)
    return screen


def _declare_stages(screen: Screen) -> None:
    """Each policy proves that it can be moved before any subtler arm is paid for."""
    screen.episodes(screen.test(test_episode))
    stages: list[Stage] = []
    for number, policy in enumerate(screen.policies, start=1):
        name = f"{number}-{policy.rpartition('_')[2]}"
        stages.append(screen.stage(name, arms=[W0, W1, T1], tiers=[policy], after=stages[-1:]))
    for stage in stages:
        stage.gate(screen.test(test_baseline_is_in_its_sanity_band))
        stage.gate(screen.test(test_positive_control_moves))

    number, last = len(stages) + 1, stages[-1:]
    subtle_arms = [arm for arm in (W2, W4) if arm in screen.arms]
    screen.subtle = screen.stage(
        f"{number}-subtle", arms=subtle_arms, after=last, when=screen.wrist_is_used
    )
    stages.append(screen.subtle)
    if W3 in screen.arms:
        screen.blur = screen.stage(
            f"{number}-blur",
            arms=[W3],
            after=last,
            when=lambda results: screen.can_blur(results) and screen.wrist_is_used(results),
        )
        stages.append(screen.blur)
    for stage in stages:
        stage.gate(screen.test(cell_gates.test_spawns_are_paired_and_untouched))
        stage.gate(screen.test(cell_gates.test_each_feed_reached_the_policy))
    screen.verdict(screen.test(test_verdict))


def test_episode(screen: Screen, case: Case, record: Recorder) -> None:
    episode = screen.play(screen.policy(case.tier), case.arm, case.seed)
    record.episode(episode, **handed_ticks(episode))


def test_baseline_is_in_its_sanity_band(screen: Screen, results: Results) -> None:
    """The baseline's mean is in its declared band. Outside it, an effect could hide."""
    policy = results.cells[0][1]
    metric, low, high = screen.rules.sanity[policy]
    rate = results.sample(metric, arm=W0, tier=policy).mean().point
    results.note(f"This tests the mean, {rate:.3g}, against {low:g} to {high:g}, not its interval.")
    if not low <= rate <= high:
        results.pause(f"{policy} has {metric} {rate:.2f}, outside its band of {low} to {high}")


def test_positive_control_moves(screen: Screen, results: Results) -> None:
    """With the control camera black, the policy behaves differently."""
    policy = results.cells[0][1]
    effects = [screen.effect(results, T1, policy, each) for each in screen.rules.control_metrics]
    assert results.any_excludes(effects, 0)


def test_verdict(screen: Screen, results: Results) -> Verdict | None:
    failing = set(results.failing_gates)
    if failing - {test_baseline_is_in_its_sanity_band.__name__} == {
        test_positive_control_moves.__name__
    }:
        unmoved = [
            stage.cells[0][1] for stage in screen.stages if results.ran(stage) and stage.cells
        ]
        size = screen.size(results, T1, unmoved[-1], screen.rules.control_metrics[0])
        return Verdict(
            "F-instrument",
            f"Cannot tell. {size} Even that was not shown to move it, so the screen "
            "cannot see an effect and says nothing of the wrist. The policy may be blind, may not "
            "need that camera (name another with control=), or may need more seeds.",
        )
    return None if failing else finding(screen, results)
