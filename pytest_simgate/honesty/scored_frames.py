"""The frames of a team's footage that will be scored, decoded before any episode is paid for."""

from itertools import groupby
from typing import NamedTuple

from pytest_simgate.honesty.judge import squared
from pytest_simgate.honesty.poses import POSE_COUNTS, Pose, poses
from pytest_simgate.honesty.readers.declaration import FootageError, how_to_skip
from pytest_simgate.honesty.readers.recording import RecordedFootage, Recording
from pytest_simgate.rollout.observation import Array

# Among the reference frames, a dead camera's would make a black feed read as perfectly real.
BLACK_LEVEL = 16  # of 255
WARM_UP_FRAMES = 15  # how long a camera may stay black


class Shot(NamedTuple):
    tick: int
    frame: Array


def scored_frames(footage: RecordedFootage) -> dict[Pose, Shot]:
    lengths = [episode.length for episode in footage.episodes]
    chosen = sorted({pose for part in POSE_COUNTS for pose in poses(lengths, *part)})
    shots, dark = {}, {}
    for index, group in groupby(chosen, lambda pose: pose.episode):
        episode, ticks = footage.episodes[index], [pose.tick for pose in group]
        for tick, frame in zip(ticks, map(squared, episode.frames(ticks)), strict=True):
            if shot := Shot(tick, frame) if _is_lit(frame) else _next_lit(episode, tick):
                shots[Pose(index, tick)] = shot
            else:
                dark[episode.name] = tick
    if dark:
        name, tick = next(iter(dark.items()))
        raise FootageError(
            f"the camera is black in {len(dark)} of {len(lengths)} episodes, as from frame {tick} "
            f"of episode {name}. Choose another camera, or "
            f"{how_to_skip(footage.path, footage.declared, dark)}"
        )
    return shots


def _next_lit(episode: Recording, tick: int) -> Shot | None:
    ticks = range(episode.length)[tick + 1 : tick + 1 + WARM_UP_FRAMES]
    shots = map(Shot, ticks, map(squared, episode.frames(ticks)))
    return next((shot for shot in shots if _is_lit(shot.frame)), None)


def _is_lit(frame: Array) -> bool:
    return bool(frame.max() > BLACK_LEVEL)
