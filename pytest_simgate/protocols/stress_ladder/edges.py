"""Two closer looks at where a policy fails: its breaking points, and a map of mass × friction."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple
from itertools import product

from pytest_simgate import Case, Recorder, Results, Task, Verdict
from pytest_simgate.protocols.base import GivenPolicy, not_asked
from pytest_simgate.protocols.stress_ladder import findings, search
from pytest_simgate.protocols.stress_ladder.ladder import LIGHTEST, NOMINAL, RANGES, Ladder, Ranges
from pytest_simgate.protocols.stress_ladder.search import BreakingPoint, directions
from pytest_simgate.protocols.stress_ladder.stressed import (
    Stressed,
    assert_stress_applied,
    friction_gap,
)
from pytest_simgate.sims.stress import Stress

MASSES = (LIGHTEST, 1 / 2, 1, 2, 8, 32, 128)
FRICTIONS = (1 / 128, 1 / 32, 1 / 8, 1 / 2, 1, 2, 8)
GRID = {f"mass={m:.3g}+friction={f:.3g}": (m, f) for m, f in product(MASSES, FRICTIONS)}


def breaking_point(
    task: Task,
    *,
    policy: GivenPolicy,
    policy_name: str = "policy",
    seeds: Iterable[int] = range(40),
    name: str | None = None,
    objects: Sequence[str] = (),
    ranges: Ranges = RANGES,
    burned_seeds: Iterable[int] | None = None,
    limits: Iterable[str] = (),
) -> Stressed:
    """At what mass or friction does the policy lose a fifth of its success?

    Each seed walks from nominal in three directions: heavier (to ×1024), lighter (to ÷8) and more
    slippery (to ÷1024). It goes in strides of 4 to the first failure, then bisects to within 9%, so
    a band of failure narrower than a stride can be missed. The breaking point is the factor by
    which a fifth of the nominally successful seeds have failed, with an exact interval from order
    statistics. The verdict is `holds-through-tuned-range`, `breaks-inside-tuned-range` or
    `inconclusive`.

    Args:
        task, policy, policy_name, seeds, name, objects, ranges, burned_seeds, limits: As for
            `stress_ladder`.
    """
    ladder = Ladder(ranges)
    edge = Stressed(
        name or f"breaking_{task.name}",
        seeds,
        task,
        {policy_name: policy},
        ladder=ladder,
        objects=objects,
        limits=limits,
        tiers=[NOMINAL, *directions(ladder)],
        burned_seeds=burned_seeds,
        question=f"Where does the {task.name} policy break, and is that inside its tuned range?",
    )
    edge.episodes(edge.test(test_search))
    edge.gate(edge.test(test_stress_reached_the_physics))
    edge.gate(edge.test(test_there_is_success_to_lose))
    edge.verdict(edge.test(test_breaking_points))
    return edge


def test_search(edge: Stressed, case: Case, record: Recorder) -> None:
    if case.tier == NOMINAL:
        edge.record(record, case.seed, Stress())
    else:
        direction = directions(edge.ladder)[case.tier]
        episode, stress = search.first_failure(edge.run, case.seed, direction)
        record.episode(episode, stress=astuple(stress))


def _charted_points(edge: Stressed, results: Results) -> dict[str, BreakingPoint]:
    from pytest_simgate.protocols.stress_ladder import charts  # matplotlib is slow to import

    competent = results.sample("success", tier=NOMINAL).values
    points = {
        name: search.breaking_point(
            direction,
            held=results.sample("held_factor", tier=name).values[competent],
            edge=results.sample("edge_factor", tier=name).values[competent],
        )
        for name, direction in directions(edge.ladder).items()
    }
    charts.attach_breaking_points(edge.name, list(points.values()))
    return points


def test_stress_reached_the_physics(_: Stressed, results: Results) -> None:
    """The solver used the mass and friction of every episode in each search."""
    assert_stress_applied(results, results.design.tiers)


def test_there_is_success_to_lose(edge: Stressed, results: Results) -> None:
    """The policy succeeds on some seeds without stress."""
    assert results.sample("success", tier=NOMINAL).values.any()
    _charted_points(edge, results)


def test_breaking_points(edge: Stressed, results: Results) -> Verdict | None:
    if results.failing_gates:
        return None
    points, gap = _charted_points(edge, results), friction_gap(results, ["slippery"])
    asked = [point for name, point in points.items() if not (gap and name == "slippery")]
    name, sentence = findings.of_breaking_points(asked)
    return Verdict(name, sentence + not_asked(gap))


def stress_map(
    task: Task,
    *,
    policy: GivenPolicy,
    policy_name: str = "policy",
    seeds: Iterable[int] = range(10),
    name: str | None = None,
    objects: Sequence[str] = (),
    ranges: Ranges = RANGES,
    burned_seeds: Iterable[int] | None = None,
    limits: Iterable[str] = (),
) -> Stressed:
    """Success over a 7 × 7 grid of mass × friction, drawn with the tuned range marked.

    Args:
        task, policy, policy_name, seeds, name, objects, ranges, burned_seeds, limits: As for
            `stress_ladder`.
    """
    grid = Stressed(
        name or f"map_{task.name}",
        seeds,
        task,
        {policy_name: policy},
        ladder=Ladder(ranges),
        objects=objects,
        limits=limits,
        tiers=GRID,
        burned_seeds=burned_seeds,
        question=f"Under which masses and frictions does the {task.name} policy succeed?",
    )
    grid.episodes(grid.test(test_episode))
    grid.gate(grid.test(test_map_is_of_applied_stress))
    return grid


def test_episode(grid: Stressed, case: Case, record: Recorder) -> None:
    grid.record(record, case.seed, Stress(*GRID[case.tier]))


def test_map_is_of_applied_stress(grid: Stressed, results: Results) -> None:
    """The solver used the mass and friction of every cell of the map."""
    from pytest_simgate.protocols.stress_ladder import charts

    assert_stress_applied(results, GRID)
    successes = {GRID[tier]: results.sample("success", tier=tier) for tier in GRID}
    charts.attach_map(grid.name, grid.ladder.tuned, successes)
