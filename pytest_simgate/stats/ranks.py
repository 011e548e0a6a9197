"""AUROC of simulated against real scores, and behaviour's slope along it.

Frames of one source episode are alike, so `clusters` (an episode label per score) are resampled
whole. Equal labels on both sides mean the same episode, which is then drawn for both at once.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_simgate.errors import DesignError
from pytest_simgate.stats import bootstrap, proportions
from pytest_simgate.stats.base import Interval, tail
from pytest_simgate.stats.bootstrap import Floats
from pytest_simgate.stats.intervals import checked

SATURATED_AUROC = 0.995


def auroc(
    scores: ArrayLike,
    reference: ArrayLike,
    *,
    confidence: float = 0.95,
    clusters: ArrayLike | None = None,
    reference_clusters: ArrayLike | None = None,
) -> Interval:
    """The chance that a score exceeds a reference score; ties count half. p is for 0.5."""
    study = _Study([([scores], clusters, reference, reference_clusters)], confidence)
    point, draws = float(study.points[0]), study.draws[:, 0]
    interval = study.interval(point, draws, null=0.5)
    # Percentiles collapse as the AUROC nears 0 or 1. Wilson's interval, for the number of
    # independent trials that would have this variance, does not.
    variance = float(draws.var()) * study.stretch**2
    trials = point * (1 - point) / variance if variance > 1e-12 else study.units
    trials = min(trials, 4 * study.units)
    low, high = proportions.wilson(point * trials, trials, confidence)
    return replace(interval, low=max(0.0, float(low)), high=min(1.0, float(high)))


def auroc_difference(
    scores: ArrayLike,
    baseline: ArrayLike,
    reference: ArrayLike,
    *,
    confidence: float = 0.95,
    clusters: ArrayLike | None = None,
    reference_clusters: ArrayLike | None = None,
) -> Interval:
    """AUROC of `scores` minus that of `baseline`, paired by pose. Positive is less honest."""
    study = _Study([([scores, baseline], clusters, reference, reference_clusters)], confidence)
    draws = study.draws[:, 0] - study.draws[:, 1]
    # A few clusters carry most of a difference, so its spread is known as if from half of them.
    study.stretch = bootstrap.few_cluster_stretch(study.units // 2 + 1, confidence)
    interval = study.interval(float(study.points[0] - study.points[1]), draws, null=0.0)
    if not draws.any():
        # No pose changed rank: the rule of three bounds the share of poses that might.
        share = 1 - tail(confidence) ** (1 / study.n)
        interval = replace(interval, low=-share, high=share)
    if study.points.min() >= SATURATED_AUROC:
        return replace(interval, caveat="both AUROCs are saturated, so no difference could show")
    return interval


def dose_response(
    outcomes: Sequence[ArrayLike],
    scores: Sequence[ArrayLike],
    target_scores: ArrayLike,
    reference: ArrayLike,
    target_reference: ArrayLike,
    *,
    confidence: float = 0.95,
    clusters: ArrayLike | None = None,
    reference_clusters: ArrayLike | None = None,
    target_clusters: ArrayLike | None = None,
    target_reference_clusters: ArrayLike | None = None,
) -> Interval:
    """The change in outcome expected if the baseline became as honest as it is at the target.

    That is the least-squares slope of mean outcome on AUROC over the arms, times the span from
    the baseline's AUROC to the target's. `outcomes` (per seed) and `scores` (per pose) list the
    same arms, baseline first. Seeds and source episodes are both resampled.
    """
    if len(outcomes) != len(scores) or len(scores) < 2:
        raise DesignError("a slope needs outcomes and scores for the same two or more arms")
    by_seed = np.column_stack(checked(list(outcomes))[0]).astype(float)
    by_seed -= by_seed[:, :1].copy()
    study = _Study(
        [
            (list(scores), clusters, reference, reference_clusters),
            ([target_scores], target_clusters, target_reference, target_reference_clusters),
        ],
        confidence,
    )
    blocks = bootstrap.resample_indices(len(by_seed), np.random.default_rng(1))
    effects = np.concatenate([by_seed[rows].mean(axis=1) for rows in blocks])[: len(study.draws)]
    point = float(_payload(by_seed.mean(axis=0), study.points))
    axis = study.points[:-1] - study.points[:-1].mean()
    if np.quantile(study.draws[:, :-1] @ axis, tail(confidence)) <= 1e-12:
        caveat = "the arms do not differ measurably in AUROC"
        interval = Interval(point, -math.inf, math.inf, 0, None, study.method, caveat)
    else:
        draws = _payload(effects, study.draws)
        interval = study.interval(point, draws[np.isfinite(draws)], null=0.0)
    caveat = interval.caveat or bootstrap.too_few(len(by_seed), clustered=False)
    if not by_seed.any():
        caveat = "no seed's outcome differs between the arms"
    if study.points[:-1].max() >= SATURATED_AUROC:
        caveat = "an arm's AUROC is saturated, so its place on the axis is unknown"
    return replace(interval, n=len(by_seed), caveat=caveat)


def _payload(effects: Floats, aurocs: Floats) -> Floats:
    axis = aurocs[..., :-1] - aurocs[..., :-1].mean(axis=-1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = (axis * effects).sum(axis=-1) / (axis**2).sum(axis=-1)
        return slope * (aurocs[..., -1] - aurocs[..., 0])


_Condition = tuple[list[ArrayLike], ArrayLike | None, ArrayLike, ArrayLike | None]


class _Study:
    """The AUROC of every arm in every condition, observed and under one shared resampling."""

    def __init__(self, conditions: list[_Condition], confidence: float) -> None:
        self._confidence = confidence
        self._episodes: dict[object, int] = {}
        self._pairs = []
        for arms, clusters, reference, reference_clusters in conditions:
            samples, labels = checked(arms, clusters)
            (real,), real_labels = checked([reference], reference_clusters)
            sides = self._numbered(labels, len(samples[0])), self._numbered(real_labels, len(real))
            self._pairs += [(sample, sides[0], real, sides[1]) for sample in samples]
        clustered = any(each[1] is not None or each[3] is not None for each in conditions)
        self.n = len(self._pairs[0][0])
        self.units = min(len(set(pair[side])) for pair in self._pairs for side in (1, 3))
        self.method = "cluster bootstrap" if clustered else "bootstrap"
        self.caveat = bootstrap.too_few(self.units, clustered).replace("seeds", "frames")
        self.stretch = bootstrap.few_cluster_stretch(self.units, confidence)

        total = len(self._episodes)
        self.points = self._aurocs(np.ones((1, total)))[0]
        blocks = bootstrap.resample_indices(total, np.random.default_rng(0), self.n)
        draws = np.concatenate([self._aurocs(_counts(rows)) for rows in blocks])
        self.draws = draws[np.isfinite(draws).all(axis=1)]  # a side can be drawn empty

    def interval(self, point: float, draws: Floats, null: float) -> Interval:
        draws = point + (draws - point) * self.stretch
        low, high = np.quantile(draws, [tail(self._confidence), 1 - tail(self._confidence)])
        p_value = bootstrap.two_sided_p(draws, draws, null)
        return Interval(point, float(low), float(high), self.n, p_value, self.method, self.caveat)

    def _numbered(self, labels: NDArray | None, n: int) -> NDArray:
        keys = [object() for _ in range(n)] if labels is None else labels.tolist()
        return np.array([self._episodes.setdefault(key, len(self._episodes)) for key in keys])

    def _aurocs(self, counts: NDArray) -> Floats:
        columns = []
        for scores, episodes, real, real_episodes in self._pairs:
            order = np.argsort(real)
            below = np.pad(np.cumsum(counts[:, real_episodes[order]], axis=1), ((0, 0), (1, 0)))
            beaten = below[:, np.searchsorted(real[order], scores, "left")]
            beaten += below[:, np.searchsorted(real[order], scores, "right")]
            weights = counts[:, episodes]
            with np.errstate(invalid="ignore"):
                columns.append((weights * beaten).sum(1) / (2 * weights.sum(1) * below[:, -1]))
        return np.column_stack(columns)


def _counts(rows: NDArray) -> NDArray:
    """How often each resample drew each episode."""
    offsets = np.arange(len(rows))[:, None] * rows.shape[1]
    return np.bincount((rows + offsets).ravel(), minlength=rows.size).reshape(rows.shape)
