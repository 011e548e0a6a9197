"""The statistics of results that already exist: each policy's mean, and their differences."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.compare.samples import Samples, TaskSample
from pytest_simgate.stats import intervals, proportions
from pytest_simgate.stats.base import Interval
from pytest_simgate.stats.estimate import Outcome, judge
from pytest_simgate.stats.ranking import pairwise_confidence, rank_intervals
from pytest_simgate.stats.strata import default_task_margin, over_tasks

_PLAINLY_WIDER = 1.25  # than chance makes the interval of independent tasks


@dataclass(frozen=True)
class Gate:
    kind: str  # "at_least" or "at_most"
    bound: float
    outcome: Outcome


@dataclass(frozen=True)
class Change:
    """Candidate minus baseline, on one task or over them all."""

    task: str
    means: list[Interval]  # baseline, then candidate
    difference: Interval
    gate: Gate | None


@dataclass(frozen=True)
class Contrast(Change):
    samples: Samples
    confidence: float
    by_task: list[Change]  # empty where there is one task
    is_at_floor: bool  # whether the baseline has too little to lose for a pass to mean anything

    @property
    def outcome(self) -> Outcome | None:
        """Of the mean and every task together."""
        outcomes = {each.gate.outcome for each in (self, *self.by_task) if each.gate}
        return next((o for o in ("fails", "inconclusive", "holds") if o in outcomes), None)


@dataclass(frozen=True)
class Ranking:
    samples: Samples
    confidence: float
    means: list[Interval]  # in the order of `samples.policies`
    order: list[int]  # best first
    ranks: dict[int, tuple[int, int]]  # the best and worst that the data allow


def contrast(
    samples: Samples,
    *,
    margin: float | None,
    task_margin: float | None = None,
    lower_is_better: bool,
    confidence: float,
) -> Contrast:
    def change(name: str, tasks: Sequence[TaskSample], allowed: float | None) -> Change:
        chosen = replace(samples, tasks=list(tasks))
        difference, gate = _difference(chosen, 1, 0, confidence), None
        if allowed is not None and allowed < math.inf:
            kind, bound = ("at_most", allowed) if lower_is_better else ("at_least", -allowed)
            gate = Gate(kind, bound, judge(kind, (bound,), difference))
        return Change(name, _means(chosen, confidence), difference, gate)

    if margin is not None and task_margin is None:
        task_margin = default_task_margin(margin, are_successes=samples.successes)
    whole = change("", samples.tasks, margin)
    by_task = [
        change(task.name, [_unclustered_if_whole(task)], task_margin)
        for task in (samples.tasks if len(samples.tasks) > 1 else ())
    ]
    gate, is_at_floor = whole.gate, False
    if gate and gate.outcome == "holds" and samples.successes:
        room = 1 - whole.means[0].point if lower_is_better else whole.means[0].point
        is_at_floor = (
            room <= abs(gate.bound) and judge(gate.kind, (0,), whole.difference) != "holds"
        )
        whole = replace(whole, gate=replace(gate, outcome="inconclusive")) if is_at_floor else whole
    return Contrast(
        **vars(whole),
        samples=samples,
        confidence=confidence,
        by_task=by_task,
        is_at_floor=is_at_floor,
    )


def _unclustered_if_whole(task: TaskSample) -> TaskSample:
    """A task that is itself one cluster is still judged by its episodes."""
    is_whole = task.clusters is not None and len(set(task.clusters)) == 1
    return replace(task, clusters=None) if is_whole else task


def ranking(samples: Samples, *, lower_is_better: bool, confidence: float) -> Ranking:
    means = _means(samples, confidence)
    order = sorted(range(len(means)), key=lambda n: means[n].point, reverse=not lower_is_better)
    level = pairwise_confidence(len(means), confidence)

    def advantage(one: int, other: int) -> Interval:
        return _difference(samples, *((other, one) if lower_is_better else (one, other)), level)

    return Ranking(samples, confidence, means, order, rank_intervals(order, advantage))


def _difference(samples: Samples, one: int, other: int, confidence: float) -> Interval:
    """Allows for luck that tasks share by seed. Where that is slight, only the gate does."""
    plain = _of_independent_tasks(samples, one, other, confidence)
    seeds = [task.seeds for task in samples.tasks if task.seeds is not None]
    if len(seeds) < 2 or samples.clusters is not None:
        return plain
    sides = (_by_task(samples, side) for side in (one, other))
    wide = over_tasks(
        *sides, confidence=confidence, bounds=None, are_successes=samples.successes, seeds=seeds
    )
    if wide.high - wide.low > _PLAINLY_WIDER * (plain.high - plain.low):
        return replace(wide, p_value=None, method=f"{wide.method}, widened as tasks share seeds")
    return replace(plain, guard=(min(plain.low, wide.low), max(plain.high, wide.high)))


def _of_independent_tasks(samples: Samples, one: int, other: int, confidence: float) -> Interval:
    values, base = samples.pooled(one), samples.pooled(other)
    are_bools = values.dtype == bool
    is_plain = (
        _pools_fairly(samples, [one, other])
        if are_bools
        else len(samples.tasks) == 1 and not samples.successes
    )
    if samples.paired_by and (is_plain or samples.clusters is not None):
        order = np.lexsort([values, base])  # so that the rows' order changes nothing
        clusters = None if samples.clusters is None else samples.clusters[order]
        return intervals.difference(
            values[order], base[order], confidence=confidence, clusters=clusters
        )
    if samples.paired_by:
        sides = (_by_task(samples, side) for side in (one, other))
        return over_tasks(
            *sides, confidence=confidence, bounds=None, are_successes=samples.successes
        )

    from pytest_simgate.stats import unpaired  # scipy.stats is slow to import

    if is_plain:
        return unpaired.unpaired_difference(np.sort(values), np.sort(base), confidence=confidence)
    ours, theirs = (_mean(samples, n, proportions.rate_interval, confidence) for n in (one, other))
    ends, caveat = unpaired.square_and_add(ours, theirs), ours.caveat or theirs.caveat
    return Interval(
        ours.point - theirs.point, *ends, min(ours.n, theirs.n), None, "Newcombe", caveat
    )


def _means(samples: Samples, confidence: float) -> list[Interval]:
    # No gate rests on one side's rate, so it is the plain interval that other tools publish.
    return [_mean(samples, n, proportions.wilson, confidence) for n in range(len(samples.policies))]


def _mean(
    samples: Samples,
    side: int,
    rate_ends: Callable[..., tuple[NDArray, NDArray]],
    confidence: float,
) -> Interval:
    """A share of successes varies no more than one success would, so it is given that weight."""
    values, by_task = samples.pooled(side), _by_task(samples, side)
    if samples.successes and samples.clusters is None:
        rate, n = fmean(each.mean() for each in by_task), len(by_task) * min(map(len, by_task))
        low, high = map(float, rate_ends(round(rate * n, 6), n, confidence))
        return Interval(rate, low, high, len(values), None, "Wilson")
    if samples.clusters is not None:
        return intervals.mean(values, confidence=confidence, clusters=samples.clusters)
    return over_tasks(by_task, confidence=confidence, bounds=None, are_successes=False)


def _by_task(samples: Samples, side: int) -> list[NDArray]:
    return [task.values[side] for task in samples.tasks]


def _pools_fairly(samples: Samples, sides: list[int]) -> bool:
    """Whether the mean of all a side's episodes is its mean over the tasks."""
    return all(len(set(map(len, _by_task(samples, side)))) == 1 for side in sides)
