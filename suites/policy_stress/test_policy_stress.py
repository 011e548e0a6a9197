"""Does a policy keep working in a heavier, lighter or more slippery world?"""

from typing import TYPE_CHECKING

from fixtures.robosuite_tasks.ladder import LADDER, RETAINED, scales
from fixtures.robosuite_tasks.tasks import TASKS
from pytest_simgate import Case, Recorder, Results, Sample, Verdict
from suites.policy_stress import charts, findings
from suites.policy_stress.shared import assert_stress_applied, experiment

if TYPE_CHECKING:
    from fixtures.robosuite_tasks.rig import Rig

SEED_COUNT = 100  # passes a policy that truly keeps 0.90 with power 0.80, and 0.92 with 0.94
CONTROL_SEED_COUNT = 20
REPEATED_SEED_COUNT = 25  # at four tiers: 100 cases
COMPETENT, BROKEN = 0.80, 0.25  # success rates


def successes(results: Results) -> dict[str, Sample]:
    return {
        tier: results.sample("success", arm="first", tier=tier) for tier in results.design.tiers
    }


def test_episode(case: Case, record: Recorder, robosuite_rig: "Rig") -> None:
    metrics, trace = robosuite_rig.run(case.seed, *scales(case.tier, case.seed))
    record(**metrics)
    record.trace(**trace)


def test_control_breaks_the_task(results: Results) -> None:
    """Stress beyond severe breaks the task, so the suite can see a failure."""
    assert_stress_applied(results, ["control"], arm="first")
    assert results.sample("success", arm="first", tier="control").mean().at_most(BROKEN)


def test_stress_reached_the_physics(results: Results) -> None:
    """The solver used each episode's mass and friction."""
    assert_stress_applied(results, LADDER, arm="first")


def test_tiers_start_alike(results: Results) -> None:
    """A seed starts from the same bits at every tier."""
    nominal = results.starts(arm="first", tier="nominal")
    for tier in results.design.tiers[1:]:
        starts = results.starts(arm="first", tier=tier)
        assert starts.identical_to(nominal.first(len(starts)))


def test_episodes_repeat_bit_for_bit(results: Results) -> None:
    """A second run of a case gives the same bits."""
    for tier in LADDER:
        again = results.traces(arm="again", tier=tier)
        assert again.identical_to(results.traces(arm="first", tier=tier).first(len(again)))


def test_nominal_is_competent(results: Results) -> None:
    """The policy can do the task without stress."""
    assert successes(results)["nominal"].mean().at_least(COMPETENT)


def test_mild_keeps_its_success(results: Results) -> None:
    """Under mild stress the policy keeps most of its own nominal success."""
    by_tier = successes(results)
    charts.attach_ladder(results.experiment, by_tier)  # here too, for runs that issue no verdict
    nominal, mild = by_tier["nominal"], by_tier["mild"]
    retention = mild.ratio(nominal)
    results.note(findings.point_rule(retention, nominal.mean(), mild.mean()))
    for seed in findings.seeds_to_film(mild):
        results.film(seed, arm="first", tier="mild")
    assert retention.at_least(RETAINED)


def test_findings(results: Results) -> Verdict | None:
    of_the_policy = {test_nominal_is_competent.__name__, test_mild_keeps_its_success.__name__}
    if set(results.failing_gates) - of_the_policy:
        return None  # the instrument is at fault
    by_tier = successes(results)
    charts.attach_ladder(results.experiment, by_tier)
    return findings.of_ladder(results, {tier: by_tier[tier] for tier in LADDER})


for task in TASKS:
    exp = experiment(
        "stress",
        task,
        question=f"Where does the {task} policy start to fail under stress?",
        seed_count=SEED_COUNT,
        arms=["first", "again"],
        tiers=[*LADDER, "control"],
    )
    control = exp.stage(
        "control", arms=["first"], tiers=["control"], first_seeds=CONTROL_SEED_COUNT
    )
    ladder = exp.stage("ladder", arms=["first"], tiers=LADDER, after=[control])
    repeat = exp.stage(
        "repeat",
        arms=["again"],
        tiers=reversed(LADDER),  # so that even in a serial run each case follows a different one
        first_seeds=REPEATED_SEED_COUNT,
        after=[ladder],
    )
    exp.episodes(test_episode)
    control.gate(test_control_breaks_the_task)
    ladder.gate(test_stress_reached_the_physics)
    ladder.gate(test_tiers_start_alike)
    repeat.gate(test_episodes_repeat_bit_for_bit)
    exp.gate(test_nominal_is_competent)
    exp.gate(test_mild_keeps_its_success)
    exp.verdict(test_findings)
