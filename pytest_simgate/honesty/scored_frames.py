"""The frames of a team's footage that will be scored, decoded before any episode is paid for."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from pytest_simgate.digests import array_sha256
from pytest_simgate.honesty.judge import squared
from pytest_simgate.honesty.poses import POSE_COUNTS, Pose, poses
from pytest_simgate.honesty.readers.declaration import FootageError, how_to_skip
from pytest_simgate.honesty.readers.recording import RecordedFootage, Recording
from pytest_simgate.rollout.observation import Array

# Among the reference frames, a dead camera's would make a black feed read as perfectly real.
BLACK_LEVEL = 16  # of 255
WARM_UP_FRAMES = 15  # how long a camera may stay black
FROZEN_LEVELS = 4  # what a video codec adds to a still picture


class Shot(NamedTuple):
    tick: int
    frame: Array


def scored_frames(footage: RecordedFootage) -> dict[Pose, Shot]:
    """Raises FootageError for an episode that is black, frozen or a copy of another."""
    lengths = [episode.length for episode in footage.episodes]
    chosen = sorted({pose for part in POSE_COUNTS for pose in poses(lengths, *part)})
    shots: dict[Pose, Shot] = {}
    faults: dict[str, str] = {}
    originals: dict[str, str] = {}
    for index, group in groupby(chosen, lambda pose: pose.episode):
        episode, scored = footage.episodes[index], [pose.tick for pose in group]
        probed = [quarter * episode.length // 4 for quarter in (1, 2, 3)]
        ticks = sorted({*scored, *probed})
        frames = dict(zip(ticks, map(squared, episode.frames(ticks)), strict=True))
        for tick in scored:
            frame = frames[tick]
            if shot := Shot(tick, frame) if _is_lit(frame) else _next_lit(episode, tick):
                shots[Pose(index, tick)] = shot
            else:
                faults[episode.name] = f"is black from frame {tick}"
        probes = np.array([frames[tick] for tick in probed])
        if np.ptp(probes, axis=0).max() <= FROZEN_LEVELS:
            faults.setdefault(episode.name, "is frozen on one picture")
        if (original := originals.setdefault(array_sha256(probes), episode.name)) != episode.name:
            faults.setdefault(episode.name, f"is a copy of episode {original}")
    if faults:
        name, fault = next(iter(faults.items()))
        raise FootageError(
            f"{len(faults)} of {len(lengths)} episodes cannot be scored: episode {name} {fault}. "
            f"Choose another camera, or {how_to_skip(footage.path, footage.declared, faults)}"
        )
    return shots


def _next_lit(episode: Recording, tick: int) -> Shot | None:
    ticks = range(episode.length)[tick + 1 : tick + 1 + WARM_UP_FRAMES]
    shots = map(Shot, ticks, map(squared, episode.frames(ticks)))
    return next((shot for shot in shots if _is_lit(shot.frame)), None)


def _is_lit(frame: Array) -> bool:
    return bool(frame.max() > BLACK_LEVEL)
