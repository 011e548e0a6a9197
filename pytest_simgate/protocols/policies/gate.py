"""The policy gate: no worse over the tasks, and on each."""

from collections.abc import Iterable

import numpy as np
import pytest

from pytest_simgate import Estimate, Results, Sample, Verdict
from pytest_simgate.protocols import wording
from pytest_simgate.protocols.base import GivenPolicy
from pytest_simgate.protocols.pictures import attach_forest
from pytest_simgate.protocols.policies.contest import SUCCESS, Contest, Tasks
from pytest_simgate.stats.base import Bounds
from pytest_simgate.stats.strata import default_task_margin

BASELINE, CANDIDATE = SIDES = ("baseline", "candidate")
MARGIN = 0.10  # of the metric's range


class PolicyGate(Contest):
    margin: float
    task_margin: float

    def change(self, results: Results, task: str | None = None) -> Estimate:
        """On one task, or over them all."""
        tiers = [task] if task else None
        before, after = (results.by_tier(self.metric, arm=side, tiers=tiers) for side in SIDES)
        return after.difference(before)


def policy_gate(
    tasks: Tasks,
    *,
    baseline: GivenPolicy,
    candidate: GivenPolicy,
    seeds: Iterable[int] = range(400),
    margin: float | None = None,
    task_margin: float | None = None,
    name: str = "policy_gate",
    metric: str = SUCCESS,
    bounds: Bounds | None = None,
    burned_seeds: Iterable[int] | None = None,
) -> PolicyGate:
    """Is the candidate no worse than the baseline, over these tasks and on each?

    The tasks are taken in turn, each from another place in the seeds. Once the mean is decided,
    only the undecided tasks go on. After a failure only those that look like failing too go on, so
    the others may end inconclusive. The verdict is `no-worse`, `worse` or `inconclusive`, or
    `blocked` if only a gate of your own is red.

    Args:
        tasks: One task or a list. Each weighs the same in the mean, and needs a name of its own.
        baseline, candidate: A spec such as "lab:load?checkpoint=a", or a callable. One policy
            object serves every task, so it must tell them apart by what it observes.
        seeds: The most that any task may use. Each task stops once nothing needs it.
        margin: The loss that does not matter, in the mean over the tasks. By default 0.10 of the
            metric's range.
        task_margin: The same, on any one task. By default 0.40 of success, or else four margins.
        metric, bounds: Another measure, of which more is better, with its lowest and highest value:
            `metric="return", bounds=(0, 50)`. Margins are then in its units.
        name, burned_seeds: As for an `Experiment`.
    """
    gate = PolicyGate(
        name,
        seeds,
        tasks,
        {BASELINE: baseline, CANDIDATE: candidate},
        metric=metric,
        bounds=bounds,
        burned_seeds=burned_seeds,
        question="Is the candidate no worse than the baseline, over the tasks and on each?",
        decides=(
            "The candidate may replace the baseline",
            "The candidate may not replace the baseline",
        ),
        limits=["It speaks for these tasks, in simulation, and not for others like them."],
    )
    gate.margin = gate.margin_of("margin", margin, MARGIN)
    usual = default_task_margin(gate.margin, are_successes=metric == SUCCESS)
    gate.task_margin = gate.margin_of(
        "task_margin", task_margin, usual / (gate.ceiling - gate.floor)
    )
    gate.freeze(margin=gate.margin, task_margin=gate.task_margin)
    gate.look(first_pairs=20, first_seeds=10, every_pairs=10, every_seeds=5)
    gate.gate(gate.test(test_baseline_has_room_to_lose))
    gate.gate(gate.test(test_mean_is_no_worse))
    gate.gate(pytest.mark.parametrize("task", list(gate.tasks))(gate.test(test_task_is_no_worse)))
    gate.verdict(gate.test(test_verdict))
    return gate


def test_baseline_has_room_to_lose(gate: PolicyGate, results: Results) -> None:
    """The baseline is further above its floor than the margin. Otherwise any candidate would do."""
    assert gate.scores(results, BASELINE).mean().at_least(gate.floor + gate.margin)


def test_mean_is_no_worse(gate: PolicyGate, results: Results) -> None:
    """Over all the tasks, the candidate is within the margin of the baseline or better."""
    assert gate.change(results).at_least(-gate.margin)


def test_task_is_no_worse(gate: PolicyGate, results: Results, task: str) -> None:
    """On this task, the candidate is within the task margin of the baseline or better."""
    assert gate.change(results, task).at_least(-gate.task_margin)


def test_verdict(gate: PolicyGate, results: Results) -> Verdict:
    mean, changes = gate.change(results), {task: gate.change(results, task) for task in gate.tasks}
    rows = {"mean over the tasks": (mean, gate.margin)} if len(changes) > 1 else {}
    rows |= {
        task: (each, gate.task_margin if rows else gate.margin) for task, each in changes.items()
    }
    attach_forest(
        "The change on each task",
        {name: (each, (-margin, float("inf"))) for name, (each, margin) in rows.items()},
        f"{gate.metric}: candidate − baseline",
    )
    at_floor = []
    for task in changes:
        base, candidate = (gate.scores(results, side)[task] for side in SIDES)
        results.note(f"On {task} it {wording.against(candidate, base)}.")
        at_floor += [task] * bool(base.values.mean() == gate.floor)
    # The same seeds as the mean change has, though some tasks ran further.
    sides = Sample.aligned([each for side in SIDES for each in gate.scores(results, side).values()])
    before, after = np.reshape([each.values.mean() for each in sides], (2, -1)).mean(axis=1)
    levels, moved = wording.levels(gate.metric, after, before), wording.change(gate.metric, mean)
    size = f"{gate.where[:1].upper()}{gate.where[1:]} it {levels}: a change of {moved}."
    checks = {task: each.at_least(-gate.task_margin) for task, each in changes.items()}
    fallen = [task for task, check in checks.items() if results.rules_out(check)]
    worst_first = sorted(changes, key=lambda task: (task not in fallen, changes[task].point))
    results.rests_on(*(changes[task] for task in worst_first[: len(fallen) or 1]))
    if fallen or results.rules_out(mean.at_least(-gate.margin)):
        culprits = "; ".join(
            f"{task} changes by {wording.change(gate.metric, changes[task])}" for task in fallen
        )
        return Verdict("worse", f"No, the candidate is worse{culprits and ': '}{culprits}. {size}")
    if results.failed(test_baseline_has_room_to_lose):
        level = gate.shown(gate.scores(results, BASELINE).mean())
        return Verdict(
            "inconclusive",
            f"Cannot tell. The baseline's {gate.metric} is {level}, which leaves too little to "
            f"lose. {size} Check that the baseline runs as it should, or use easier tasks.",
        )
    if set(results.failing_gates) & gate.tests.keys():
        unsettled = ", ".join(task for task, check in checks.items() if not check.holds)
        needs = f"More seeds are needed{unsettled and ' for '}{unsettled}, or more starts."
        return Verdict("inconclusive", f"Cannot tell. {size} {needs}")
    if added := ", ".join(dict.fromkeys(results.failing_gates)):
        return Verdict(
            "blocked", f"No. The candidate is within its margins, but {added} did not pass. {size}"
        )
    slipped = [
        f"{task} by {gate.shown(each, '+')}" for task, each in changes.items() if each.high < 0
    ]
    margin, task_margin = (wording.amount(gate.metric, m) for m in (gate.margin, gate.task_margin))
    remarks = [
        f"Yes, the candidate is no worse by more than {margin}. {size}",
        *[f"No task loses more than {task_margin}."] * (len(changes) > 1),
        *[f"But these did fall: {'; '.join(slipped)}."] * bool(slipped),
        *[f"This says nothing of {', '.join(at_floor)}, where the baseline is at its floor."]
        * bool(at_floor),
        *["Both took the same actions in every episode: are they one policy?"]
        * _are_alike(gate, results),
    ]
    return Verdict("no-worse", " ".join(remarks))


def _are_alike(gate: PolicyGate, results: Results) -> bool:
    sides = ([results.traces(arm=side, tier=task) for side in SIDES] for task in gate.tasks)
    pairs = (Sample.aligned(each) for each in sides)
    return all((before.values == after.values).all() for before, after in pairs)
