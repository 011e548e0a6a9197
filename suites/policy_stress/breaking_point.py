"""At what mass or friction does a policy lose a fifth of its success? Runs only when named."""

from typing import TYPE_CHECKING

from fixtures.robosuite_tasks.search import DIRECTIONS, BreakingPoint, breaking_point, first_failure
from fixtures.robosuite_tasks.tasks import TASKS
from pytest_simgate import Case, Recorder, Results, Verdict
from suites.policy_stress import charts, findings
from suites.policy_stress.shared import assert_stress_applied, experiment

if TYPE_CHECKING:
    from fixtures.robosuite_tasks.rig import Rig

SEED_COUNT = 40


def breaking_points(results: Results) -> dict[str, BreakingPoint]:
    competent = results.sample("success", tier="nominal").values
    return {
        name: breaking_point(
            held=results.sample("held_factor", tier=name).values[competent],
            edge=results.sample("edge_factor", tier=name).values[competent],
        )
        for name in DIRECTIONS
    }


def test_search(case: Case, record: Recorder, robosuite_rig: "Rig") -> None:
    if case.tier == "nominal":
        metrics, trace = robosuite_rig.run(case.seed, mass=1, friction=1)
    else:
        metrics, trace = first_failure(robosuite_rig, case.seed, DIRECTIONS[case.tier])
    record(**metrics)
    record.trace(**trace)


def test_stress_reached_the_physics(results: Results) -> None:
    """The solver used the mass and friction of every episode in each search."""
    assert_stress_applied(results, results.design.tiers)


def test_there_is_success_to_lose(results: Results) -> None:
    """The policy succeeds on some seeds without stress."""
    assert results.sample("success", tier="nominal").values.any()
    charts.attach_breaking_points(results.experiment, breaking_points(results))


def test_breaking_points(results: Results) -> Verdict | None:
    if results.failing_gates:
        return None
    points = breaking_points(results)
    charts.attach_breaking_points(results.experiment, points)
    return findings.of_breaking_points(points)


for task in TASKS:
    exp = experiment(
        "breaking",
        task,
        question=f"Where does the {task} policy break, and is that inside its tuned range?",
        seed_count=SEED_COUNT,
        tiers=["nominal", *DIRECTIONS],
    )
    exp.episodes(test_search)
    exp.gate(test_stress_reached_the_physics)
    exp.gate(test_there_is_success_to_lose)
    exp.verdict(test_breaking_points)
