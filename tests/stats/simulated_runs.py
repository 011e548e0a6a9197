"""Runs a declared experiment's own gates and looks on drawn outcomes, without pytest's cost."""

import inspect
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

import pytest_simgate as simgate
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.results.looks import cells_to_run, need_of
from pytest_simgate.results.record import Record
from pytest_simgate.results.table import Table
from pytest_simgate.stats.estimate import Inconclusive

RACE = (0.50, 0.60, 0.68, 0.74, 0.78, 0.80, 0.82, 0.86)


class Ending(NamedTuple):
    gates: dict  # each one's status
    episodes: int
    results: simgate.Results

    @property
    def status(self):
        statuses = set(self.gates.values())
        return next((each for each in ("failed", "inconclusive") if each in statuses), "passed")


def gates_of(experiment):
    for gate in (role.function for role in experiment.roles if role.kind == "gate"):
        if "task" in inspect.signature(gate).parameters:
            yield from ((task, partial(gate, task=task)) for task in experiment.tiers)
        else:
            yield gate.__name__, gate


def simulate(experiment, draw, runs, metric="success"):
    """`draw(rng)` gives each (arm, tier) its outcomes, by seed. Yields each run's ending."""
    design, gates = experiment.design(), dict(gates_of(experiment))
    name, every_cell, rng = design.name, design.stages[0].cells, np.random.default_rng(2027)
    orders = {tier: design.seed_order(tier) for tier in design.tiers}
    for _ in range(runs):
        outcomes = {cell: values.tolist() for cell, values in draw(rng).items()}
        table, running, stopped, done = Table({name: design}), set(every_cell), {}, 0
        for seeds in design.looks:
            table.add(
                Record(name, seed, *cell, "ok", {metric: outcomes[cell][seed]})
                for cell in running
                for seed in orders[cell[1]][done:seeds]
            )
            done, needs, statuses = seeds, [], {}
            for title, gate in gates.items():
                results = simgate.Results(
                    name,
                    every_cell,
                    Evidence(table),
                    {f"{name}/main": seeds},
                    [],
                    None,
                    "",
                    stopped,
                )
                ending = None
                try:
                    gate(results=results)
                except (AssertionError, Inconclusive) as error:
                    ending = error
                needs.append(need := need_of(results.evidence, ending, design, seeds))
                statuses[title] = (
                    "failed" if need.has_failed else "inconclusive" if ending else "passed"
                )
            if seeds == design.looks[-1] or not (still := cells_to_run(design, needs, running)):
                break
            stopped |= {(name, *cell): seeds for cell in running - still}
            running = still
        yield Ending(statuses, sum(stopped.values()) + seeds * len(running), results)


def paired(rng, n, win, loss, both=None, luck=None):
    """Baseline and candidate, given the chances that only one of them succeeds."""
    both = (1 - win - loss) * 0.8 if both is None else both
    luck = rng.random(n) if luck is None else luck
    baseline = luck < loss + both
    return baseline, (luck >= loss) & (luck < loss + both + win)


def tasks(count):
    return [simgate.Task("Unbuilt-v0", name=f"task{index}") for index in range(count)]


def gate_runs(chances, runs, seeds=100, share_luck=False):
    """Of `policy_gate`. `chances` has each task's arguments to `paired`."""
    gate = simgate.policy_gate(
        tasks(len(chances)), baseline="m:a", candidate="m:b", seeds=range(seeds)
    )

    def draw(rng):
        luck = rng.random(seeds) if share_luck else None
        return {
            (arm, tier): values
            for tier, own in zip(gate.tiers, chances, strict=True)
            for arm, values in zip(gate.arms, paired(rng, seeds, *own, luck=luck), strict=True)
        }

    return list(simulate(gate, draw, runs))


def race_outcomes(rng, rates, n):
    """Half of a policy's luck on a seed is shared with the others."""
    luck = (rng.normal(size=n) + rng.normal(size=(len(rates), n))) / 2**0.5
    return luck < special.ndtri(rates)[:, None]


def race_runs(rates, runs, seeds=1000):
    """Of `best_policy`: the true rate of each run's winner, or NaN for a tie, and its episodes."""
    policies = {f"p{index}": "m:a" for index in range(len(rates))}
    race = simgate.best_policy(tasks(1), policies=policies, seeds=range(seeds))
    cells = [(arm, race.tiers[0]) for arm in race.arms]

    def draw(rng):
        return dict(zip(cells, race_outcomes(rng, rates, seeds), strict=True))

    return np.array(
        [
            (
                rates[int(race.standing(each.results)[0][1:])]
                if each.status == "passed"
                else np.nan,
                each.episodes,
            )
            for each in simulate(race, draw, runs)
        ]
    ).T


def one_gate_runs(check, draw, runs, seeds=400, **declared):
    """Of a hand-written experiment. `draw(rng, n)` gives its baseline and its candidate."""
    declared.setdefault("sequential", simgate.Sequential())
    experiment = simgate.Experiment("e", range(seeds), arms=["old", "new"], **declared)

    @experiment.gate
    def test_gate(results):
        assert check(*(results.sample("x", arm=arm) for arm in ("new", "old")))

    cells = [("old", "default"), ("new", "default")]
    return list(
        simulate(experiment, lambda rng: dict(zip(cells, draw(rng, seeds), strict=True)), runs, "x")
    )


def share(endings, status):
    return float(np.mean([each.status == status for each in endings]))


def mean_pairs(endings):
    return float(np.mean([each.episodes for each in endings])) / 2
