"""The ladder: the same seeds at each tier of stress, behind a control that must break the task."""

from collections.abc import Iterable, Sequence

from pytest_simgate import Case, Recorder, Results, Sample, Task, Verdict
from pytest_simgate.protocols.base import GivenPolicy, not_asked
from pytest_simgate.protocols.stress_ladder import findings
from pytest_simgate.protocols.stress_ladder.ladder import (
    CONTROL,
    CONTROL_SCALES,
    NOMINAL,
    RANGES,
    RETAINED,
    Ladder,
    Ranges,
)
from pytest_simgate.protocols.stress_ladder.stressed import (
    Stressed,
    assert_stress_applied,
    friction_gap,
)

CONTROL_SEEDS, REPEATED_SEEDS = 20, 25
COMPETENT, BROKEN = 0.80, 0.25  # success rates
FIRST, AGAIN = "first", "again"


def stress_ladder(
    task: Task,
    *,
    policy: GivenPolicy,
    policy_name: str = "policy",
    seeds: Iterable[int] = range(100),
    name: str | None = None,
    objects: Sequence[str] = (),
    ranges: Ranges = RANGES,
    control: tuple[float, float] = CONTROL_SCALES,
    burned_seeds: Iterable[int] | None = None,
    limits: Iterable[str] = (),
) -> Stressed:
    """At which tier of mass and friction does the policy start to fail?

    Stress is applied once the reset is over, on top of any randomisation, to mass, inertia and the
    friction of every surface. The friction inside joints is not scaled. A seed draws once for mass
    and once for friction: up or down with equal chance, and how far on a log scale. It leans the
    same way at every tier and in every task.

    Each episode records what the solver used: `mass_kg`, `mass_scale`, `contact_friction` (the
    highest in an object's contacts) and `friction_scale`. `touched` is false if nothing touched an
    object, and `stress_applied` says whether the scales match the request.

    Args:
        task: On MuJoCo, robosuite or ManiSkill. It must report success.
        policy, policy_name: The policy, and its name for `--simgate-policy`.
        seeds: With no nominal failures, 100 pass a true retention of 0.90 with probability 0.80,
            and 0.92 with 0.94.
        objects: The bodies whose mass is scaled. By default every free body that is not the robot,
            or in MuJoCo the robot if there is none.
        ranges: Each tier's lowest and highest factor on mass, then on friction. The first is the
            tuned range.
        control: Factors on mass and friction that must bring success to 0.25 or less, on 20 seeds.
        name, burned_seeds, limits: As for an `Experiment`.
    """
    ladder = Ladder(ranges, control)
    climb = Stressed(
        name or f"stress_{task.name}",
        seeds,
        task,
        {policy_name: policy},
        ladder=ladder,
        objects=objects,
        limits=limits,
        arms=[FIRST, AGAIN],
        titles={FIRST: "first run", AGAIN: "second run"},
        tiers=[*ladder.tiers, CONTROL],
        burned_seeds=burned_seeds,
        question=f"Where does the {task.name} policy start to fail under stress?",
    )
    count = len(climb.seeds)
    breaking = climb.stage(
        CONTROL, arms=[FIRST], tiers=[CONTROL], first_seeds=min(CONTROL_SEEDS, count)
    )
    rungs = climb.stage("ladder", arms=[FIRST], tiers=ladder.tiers, after=[breaking])
    repeat = climb.stage(
        "repeat",
        arms=[AGAIN],
        tiers=reversed(ladder.tiers),  # so that even in a serial run each case follows another
        first_seeds=min(REPEATED_SEEDS, count),
        after=[rungs],
    )
    climb.episodes(climb.test(test_episode))
    breaking.gate(climb.test(test_control_breaks_the_task))
    rungs.gate(climb.test(test_stress_reached_the_physics))
    rungs.gate(climb.test(test_tiers_start_alike))
    repeat.gate(climb.test(test_episodes_repeat_bit_for_bit))
    climb.gate(climb.test(test_nominal_is_competent))
    climb.gate(climb.test(test_mild_keeps_its_success))
    climb.verdict(climb.test(test_findings))
    return climb


def _successes(results: Results) -> dict[str, Sample]:
    return {tier: results.sample("success", arm=FIRST, tier=tier) for tier in results.design.tiers}


def _attach_ladder(climb: Stressed, results: Results) -> None:
    from pytest_simgate.protocols.stress_ladder import charts  # matplotlib is slow to import

    charts.attach_ladder(climb.name, climb.ladder, _successes(results))


def test_episode(climb: Stressed, case: Case, record: Recorder) -> None:
    episode = climb.record(record, case.seed, climb.ladder.stress(case.tier, case.seed))
    if case.arm == AGAIN and climb.is_stochastic(climb.policies[0]):
        record(replays=climb.replays(episode, case.seed))


def test_control_breaks_the_task(_: Stressed, results: Results) -> None:
    """Stress beyond severe breaks the task, so the suite can see a failure."""
    assert_stress_applied(results, [CONTROL], FIRST)
    assert results.sample("success", arm=FIRST, tier=CONTROL).mean().at_most(BROKEN)


def test_stress_reached_the_physics(climb: Stressed, results: Results) -> None:
    """The solver used each episode's mass and friction."""
    assert_stress_applied(results, climb.ladder.tiers, FIRST)


def test_tiers_start_alike(_: Stressed, results: Results) -> None:
    """A seed starts from the same bits at every tier."""
    nominal = results.starts(arm=FIRST, tier=NOMINAL)
    for tier in results.design.tiers[1:]:
        starts = results.starts(arm=FIRST, tier=tier)
        assert starts.identical_to(nominal.first(len(starts)))


def test_episodes_repeat_bit_for_bit(climb: Stressed, results: Results) -> None:
    """A second run of a case gives the same bits. For a policy that samples, of its actions."""
    for tier in climb.ladder.tiers:
        if climb.is_stochastic(climb.policies[0]):
            assert results.sample("replays", arm=AGAIN, tier=tier).all()
        else:
            again = results.traces(arm=AGAIN, tier=tier)
            assert again.identical_to(results.traces(arm=FIRST, tier=tier).first(len(again)))


def test_nominal_is_competent(_: Stressed, results: Results) -> None:
    """The policy can do the task without stress."""
    assert _successes(results)[NOMINAL].mean().at_least(COMPETENT)


def test_mild_keeps_its_success(climb: Stressed, results: Results) -> None:
    """Under mild stress the policy keeps most of its own nominal success."""
    _attach_ladder(climb, results)  # here too, for runs that issue no verdict
    by_tier, tuned = _successes(results), climb.ladder.tuned_name
    nominal, mild = by_tier[NOMINAL], by_tier[tuned]
    retention = mild.ratio(nominal)
    results.note(findings.point_rule(retention, nominal.mean(), mild.mean()))
    for seed in findings.seeds_to_film(mild):
        results.film(seed, arm=FIRST, tier=tuned)
    assert retention.at_least(RETAINED)


def test_findings(climb: Stressed, results: Results) -> Verdict | None:
    of_the_policy = {test_nominal_is_competent.__name__, test_mild_keeps_its_success.__name__}
    if set(results.failing_gates) - of_the_policy:
        return None  # the instrument is at fault
    _attach_ladder(climb, results)
    by_tier, tiers = _successes(results), climb.ladder.tiers
    name, sentence = findings.of_ladder(results, {tier: by_tier[tier] for tier in tiers})
    return Verdict(name, sentence + not_asked(friction_gap(results, tiers, FIRST)))
