"""Exact counterfactuals: follow another episode up to a chosen tick, then go live.

A simulator's saved state does not continue exactly, and a policy that samples does not repeat.
Replaying the leader's answers from reset needs neither.
"""

from collections import deque
from collections.abc import Mapping

import numpy as np

from pytest_simgate.digests import array_sha256
from pytest_simgate.rollout.episode import Episode, Policy
from pytest_simgate.rollout.observation import Array, Observation

Trace = Mapping[str, Array]


def replayable(episode: Episode) -> dict[str, Array]:
    """The episode's trace with what a follower needs, for `record.trace(**replayable(episode))`."""
    chunks = list(episode.chunks.values())
    return episode.trace | {
        "chunks": np.concatenate(chunks),
        "chunk_lengths": np.array([len(chunk) for chunk in chunks]),
        "chunk_ticks": np.array(list(episode.chunks)),
    }


class PrefixReplay:
    """A policy that repeats the chunks its leader got in the first `ticks` ticks, then asks `live`.

    It branches at the first replan from `ticks` on. A policy that may have memory, as one with
    `reset` does, is shown the prefix too, and its answers are dropped. For any other no frame is
    drawn, so the prefix costs physics alone.
    """

    def __init__(self, live: Policy, leader: Trace, ticks: int) -> None:
        chunks = np.split(leader["chunks"], np.cumsum(leader["chunk_lengths"])[:-1])
        self._prefix = chunks[: int(np.searchsorted(leader["chunk_ticks"], ticks))]
        self._left = deque(self._prefix)
        self._live = live

    def reset(self, seed: int) -> None:
        self._left = deque(self._prefix)
        if hasattr(self._live, "reset"):
            self._live.reset(seed)

    def discard(self) -> None:
        self._left.clear()
        if hasattr(self._live, "discard"):
            self._live.discard()

    def __call__(self, observation: Observation) -> Array:
        if not self._left:
            return self._live(observation)
        if getattr(self._live, "remembers", hasattr(self._live, "reset")):
            self._live(observation)
        return self._left.popleft()


def prefix_faults(leader: Trace, follower: Trace, rows: Mapping[str, int]) -> dict[str, str]:
    """The arrays whose first `rows[name]` rows do not hash alike, each with the reason."""
    faults = {}
    for name, count in rows.items():
        led, followed = leader[name][:count], follower[name][:count]
        if min(len(led), len(followed)) < count:
            faults[name] = f"end after {min(len(led), len(followed))} of {count} rows"
        elif count and array_sha256(led) != array_sha256(followed):
            row = next(n for n in range(count) if array_sha256(led[n]) != array_sha256(followed[n]))
            faults[name] = (
                f"differ from tick {row} "
                f"(sha256 {array_sha256(followed)[:12]}, the leader's {array_sha256(led)[:12]})"
            )
    return faults
