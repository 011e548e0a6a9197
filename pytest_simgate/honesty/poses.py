"""Which frames of the footage play which part. The split is by episode, never by frame."""

from collections.abc import Sequence
from typing import NamedTuple

from pytest_simgate.errors import SetupError

MIN_EPISODES = 21  # leaves ten held-out episodes, the fewest that can be resampled as clusters
# Each pool's span of the episodes: 0–19, 20–25 and 26–49 of 50.
_POOLS = {"reference": (0.0, 0.4), "calibration": (0.4, 0.52), "held_out": (0.52, 1.0)}
# Each phase's span of an episode's length.
_PHASES = {"manipulation": (0.3, 0.7), "reset": (0.0, 0.03)}
POSE_COUNTS = {
    ("manipulation", "reference"): 150,
    ("manipulation", "calibration"): 50,
    ("manipulation", "held_out"): 100,
    ("reset", "reference"): 40,
    ("reset", "held_out"): 48,
}


class Pose(NamedTuple):
    episode: int
    tick: int


def poses(lengths: Sequence[int], phase: str, pool: str) -> list[Pose]:
    """Poses that take the pool's episodes in turn, and step evenly through the phase."""
    if len(lengths) < MIN_EPISODES:
        raise SetupError(f"the footage has {len(lengths)} episodes: record at least {MIN_EPISODES}")
    episodes = range(*(round(share * len(lengths)) for share in _POOLS[pool]))
    (start, end), count = _PHASES[phase], POSE_COUNTS[phase, pool]
    chosen = []
    for index in range(count):
        episode = episodes[index % len(episodes)]
        share = start + (end - start) * (index + 0.5) / count
        chosen.append(Pose(episode, round(share * (lengths[episode] - 1))))
    return chosen
