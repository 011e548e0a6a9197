"""Episodes per decision: each sequential rule against a fixed design that is right as often.

The rules run through their own gates, on drawn outcomes. The fixed designs use the same intervals.
"""

import numpy as np

from pytest_simgate.stats.proportions import tango
from tests.stats.calibration import losing, successes, tables_of
from tests.stats.simulated_runs import (
    RACE,
    gate_runs,
    mean_pairs,
    one_gate_runs,
    race_outcomes,
    race_runs,
    share,
)

RUNS = 1000
MARGIN, TASK_MARGIN = 0.10, 0.40
# The chances that only the candidate succeeds, and that only the baseline does: equal, better and
# worse candidates, each at a low, a middling and a high share of differing pairs. No rule was
# shaped on these.
SCENARIOS = [
    *[(0.01, 0.01), (0.06, 0.06), (0.12, 0.12)],
    *[(0.04, 0.01), (0.11, 0.05), (0.2, 0.08)],
    *[(0.0, 0.13), (0.04, 0.21), (0.07, 0.37)],
]


def is_harmless(win, loss):
    return win - loss > -MARGIN


def rightness_of_a_fixed_design(chances, n):
    """It passes within the margin, fails if a loss is shown otherwise, or is inconclusive."""
    counts, chance = tables_of(chances, n)
    low, high = tango(*counts, n, 0.95)
    return chance[low >= -MARGIN if is_harmless(*chances) else (low < -MARGIN) & (high < 0)].sum()


def test_sequential_episodes(publish):
    runs = [one_gate_runs(losing(MARGIN), successes(*each), RUNS) for each in SCENARIOS]
    answers = ("passed" if is_harmless(*each) else "failed" for each in SCENARIOS)
    right = float(np.mean(list(map(share, runs, answers))))
    fixed = next(
        n
        for n in range(50, 1000, 5)
        if np.mean([rightness_of_a_fixed_design(each, n) for each in SCENARIOS]) >= right
    )
    losses = {
        differing: one_gate_runs(losing(MARGIN), successes(win, win + 0.2), RUNS)
        for differing, win in ((0.2, 0), (0.25, 0.025), (0.3, 0.05))
    }
    publish(
        "sequential_episodes",
        ours=2 * float(np.mean([mean_pairs(each) for each in runs])),
        baseline=2 * fixed,
        unit="episodes",
        right=right,
        pairs_by_scenario=[round(mean_pairs(each)) for each in runs],
        loss_of_a_fifth={
            d: [share(each, "failed"), mean_pairs(each)] for d, each in losses.items()
        },
    )
    assert all(share(each, "failed") >= 0.99 for each in losses.values())


def test_many_task_pairs(publish):
    runs, rng = gate_runs([(0.1, 0.1)] * 10, RUNS), np.random.default_rng(0)
    passes = share(runs, "passed")

    def fixed_passes(n):
        wins, losses, _ = rng.multinomial(n, [0.1, 0.1, 0.8], (4 * RUNS, 10)).T
        each_holds = (tango(wins, losses, n, 0.95)[0] >= -TASK_MARGIN).all(axis=0)
        mean_holds = tango(wins.sum(axis=0), losses.sum(axis=0), 10 * n, 0.95)[0] >= -MARGIN
        return np.mean(each_holds & mean_holds)

    fixed = next(n for n in range(10, 101) if fixed_passes(n) >= passes)
    publish(
        "many_task_pairs", ours=mean_pairs(runs), baseline=10 * fixed, unit="pairs", passes=passes
    )
    assert passes >= 0.9


def test_race_episodes(publish):
    """The fixed design picks the highest score. A race that ends in a tie counts as wrong."""
    winners, episodes = race_runs(RACE, RUNS)
    good, rng = max(RACE) - 0.05, np.random.default_rng(0)
    right = float(np.mean(winners >= good))
    hits = np.zeros(1000)
    for _ in range(20 * RUNS):
        scores = race_outcomes(rng, RACE, len(hits)).cumsum(axis=1) + rng.random((len(RACE), 1))
        hits += np.array(RACE)[scores.argmax(axis=0)] >= good
    fixed = 1 + int(np.flatnonzero(hits / (20 * RUNS) >= right)[0])
    publish(
        "race_episodes",
        ours=float(episodes.mean()),
        baseline=fixed * len(RACE),
        unit="episodes",
        right=right,
        tied=float(np.isnan(winners).mean()),
    )
    assert right >= 0.95
