"""What an estimate takes for granted: that its pairs are pairs, and that each is a new one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.design.levels import format_seeds
from pytest_simgate.errors import DesignError, hide_our_frames
from pytest_simgate.results.record import Record

__tracebackhide__ = hide_our_frames
Labels = NDArray[Any] | None


def require_same_starts(one: Sequence[Record], other: Sequence[Record]) -> None:
    unpaired = [
        a.seed
        for a, b in zip(one, other, strict=True)
        if a.start_sha256 and b.start_sha256 and a.start_sha256 != b.start_sha256
    ]
    if unpaired:
        cells = " and ".join(f"{each[0].arm} × {each[0].tier}" for each in (one, other))
        raise DesignError(
            f"{cells} start from different states on {len(unpaired)} of {len(one)} seeds, such as "
            f"{format_seeds(unpaired[:5])}, so they are not paired. Draw the start from the seed "
            "alone or, if the difference is meant, declare Experiment(starts_differ=True)"
        )


def shared_clusters(one: Labels, other: Labels) -> Labels:
    """A pair is resampled whole, so clusters that either side names hold for both."""
    if one is None or other is None:
        return other if one is None else one
    if not len(set(one)) == len(set(other)) == len(set(zip(one, other, strict=True))):
        raise DesignError(
            "the two samples put their seeds in different clusters: give both the same cluster_by"
        )
    return one


def distinct_episodes(cells: Sequence[Sequence[Record]], values: Sequence[NDArray[Any]]) -> int:
    """How many seeds differ from each other, in some cell's trace or value.

    Where equal traces have unequal values, as timings do, the trace is not what was measured.
    """
    alike = defaultdict(list)
    for index, traces in enumerate(zip(*([r.trace_sha256 for r in c] for c in cells), strict=True)):
        if any(traces):
            alike[traces].append(index)
    return len(values[0]) - sum(
        len(others)
        for first, *others in alike.values()
        if others and all((each[others] == each[first]).all() for each in values)
    )


def thinned(order: NDArray[Any], count: int) -> NDArray[Any]:
    """That many of these sorted rows, evenly spread, so a frequent episode keeps its weight."""
    return order[(2 * np.arange(count) + 1) * len(order) // (2 * count)]
