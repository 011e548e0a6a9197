"""Success over a grid of mass × friction. Runs only when named."""

from itertools import product
from typing import TYPE_CHECKING

from fixtures.robosuite_tasks.ladder import LIGHTEST
from fixtures.robosuite_tasks.tasks import TASKS
from pytest_simgate import Case, Recorder, Results
from suites.policy_stress import charts
from suites.policy_stress.shared import assert_stress_applied, experiment

if TYPE_CHECKING:
    from fixtures.robosuite_tasks.rig import Rig

SEED_COUNT = 10
MASSES = (LIGHTEST, 1 / 2, 1, 2, 8, 32, 128)
FRICTIONS = (1 / 128, 1 / 32, 1 / 8, 1 / 2, 1, 2, 8)
GRID = {f"mass={m:.3g}+friction={f:.3g}": (m, f) for m, f in product(MASSES, FRICTIONS)}


def test_episode(case: Case, record: Recorder, robosuite_rig: "Rig") -> None:
    metrics, trace = robosuite_rig.run(case.seed, *GRID[case.tier])
    record(**metrics)
    record.trace(**trace)


def test_map_is_of_applied_stress(results: Results) -> None:
    """The solver used the mass and friction of every cell of the map."""
    assert_stress_applied(results, GRID)
    successes = {GRID[tier]: results.sample("success", tier=tier) for tier in GRID}
    charts.attach_map(results.experiment, successes)


for task in TASKS:
    exp = experiment(
        "map",
        task,
        question=f"Under which masses and frictions does the {task} policy succeed?",
        seed_count=SEED_COUNT,
        tiers=GRID,
    )
    exp.episodes(test_episode)
    exp.gate(test_map_is_of_applied_stress)
