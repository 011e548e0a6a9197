"""The statistics of results that already exist: each policy's mean, and their differences."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.compare.samples import Samples
from pytest_simgate.stats import intervals, proportions
from pytest_simgate.stats.base import Interval
from pytest_simgate.stats.estimate import Outcome, judge


@dataclass(frozen=True)
class Gate:
    kind: str  # "at_least" or "at_most"
    bound: float
    outcome: Outcome


@dataclass(frozen=True)
class Contrast:
    """Candidate minus baseline."""

    samples: Samples
    confidence: float
    means: list[Interval]  # baseline, then candidate
    difference: Interval
    gate: Gate | None


@dataclass(frozen=True)
class Ranking:
    samples: Samples
    confidence: float
    means: list[Interval]  # in the order of `samples.policies`
    order: list[int]  # best first


def contrast(
    samples: Samples, *, margin: float | None, lower_is_better: bool, confidence: float
) -> Contrast:
    difference, gate = _difference(samples, confidence), None
    if margin is not None:
        kind, bound = ("at_most", margin) if lower_is_better else ("at_least", -margin)
        gate = Gate(kind, bound, judge(kind, (bound,), difference))
    return Contrast(samples, confidence, _means(samples, confidence), difference, gate)


def ranking(samples: Samples, *, lower_is_better: bool, confidence: float) -> Ranking:
    means = _means(samples, confidence)
    order = sorted(range(len(means)), key=lambda n: means[n].point, reverse=not lower_is_better)
    return Ranking(samples, confidence, means, order)


def _difference(samples: Samples, confidence: float) -> Interval:
    base, values = samples.pooled(0), samples.pooled(1)
    if samples.successes and values.dtype != bool and samples.clusters is None:
        return _difference_of_shares(values, base, bool(samples.paired_by), confidence)
    if samples.paired_by:
        return intervals.difference(values, base, confidence=confidence, clusters=samples.clusters)
    from pytest_simgate.stats.unpaired import unpaired_difference  # scipy.stats is slow to import

    return unpaired_difference(values, base, confidence=confidence)


def _difference_of_shares(
    values: NDArray, base: NDArray, is_paired: bool, confidence: float
) -> Interval:
    """A share varies no more than one success or failure would, so it is given that weight."""
    from pytest_simgate.stats.unpaired import square_and_add

    point, n = float(values.mean() - base.mean()), min(len(values), len(base))
    if is_paired:
        wins, losses = (np.maximum(gain, 0).sum() for gain in (values - base, base - values))
        low, high = map(float, proportions.tango(wins, losses, n, confidence))
        return Interval(point, low, high, n, None, "Tango")
    sides = (_rate(each, proportions.rate_interval, confidence) for each in (values, base))
    return Interval(point, *square_and_add(*sides), n, None, "Newcombe")


def _means(samples: Samples, confidence: float) -> list[Interval]:
    pooled = map(samples.pooled, range(len(samples.policies)))
    if samples.successes and samples.clusters is None:
        # No gate rests on one side's rate, so it is the plain interval that other tools publish.
        return [_rate(each, proportions.wilson, confidence) for each in pooled]
    return [intervals.mean(v, confidence=confidence, clusters=samples.clusters) for v in pooled]


def _rate(
    values: NDArray, ends: Callable[..., tuple[NDArray, NDArray]], confidence: float
) -> Interval:
    low, high = map(float, ends(values.sum(), len(values), confidence))
    return Interval(float(values.mean()), low, high, len(values), None, "Wilson")
