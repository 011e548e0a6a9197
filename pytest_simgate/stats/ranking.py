"""Where each of several policies stands, from the differences between every two."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import TypeVar

from pytest_simgate.stats.base import Interval

Name = TypeVar("Name")


def pairwise_confidence(policy_count: int, confidence: float = 0.95) -> float:
    """At this level no rival is wrongly shown to beat a given policy, with that confidence."""
    return 1 - 2 * (1 - confidence) / max(policy_count - 1, 1)


def rank_intervals(
    names: Sequence[Name], advantage: Callable[[Name, Name], Interval]
) -> dict[Name, tuple[int, int]]:
    """The best and worst rank of each that the data allow. `advantage` is one minus the other."""
    best, worst = dict.fromkeys(names, 1), dict.fromkeys(names, len(names))
    for one, other in combinations(names, 2):
        gap = advantage(one, other)
        if not gap.caveat and (gap.low > 0 or gap.high < 0):
            winner, loser = (one, other) if gap.low > 0 else (other, one)
            worst[winner] -= 1
            best[loser] += 1
    return {name: (best[name], worst[name]) for name in names}


def rank_text(best: int, worst: int) -> str:
    return f"rank {best}" if best == worst else f"rank {best} to {worst}"
