"""Writes the recorded episodes as the simulator sees them, for fine-tuning a policy."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pytest_simgate.honesty.readers.lerobot import ACTION, IMAGES, STATE
from pytest_simgate.honesty.readers.recording import (
    DECLARATION,
    FootageError,
    RecordedFootage,
    Recording,
)
from pytest_simgate.rollout.observation import Array

DATA_PATH = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
VIDEO_PATH = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
CHUNK_EPISODES = 1000


def write_replays(
    footage: RecordedFootage,
    episodes: Sequence[Recording],
    folder: Path,
    render: Callable[[Array], Mapping[str, Array]],
    joint_limits_rad: Array,
) -> None:
    """Write a LeRobot v2.1 dataset of `render(joints_rad)` with the recorded states and actions.

    Leave the held-out episodes out of `episodes`: honesty is measured on them.
    """
    if folder.exists() and any(folder.iterdir()):
        raise FootageError(f"{folder} is not empty; name a new folder for the replays")
    tasks = list(dict.fromkeys(episode.task for episode in episodes))
    listed, statistics, features, frames = [], [], {}, 0
    for index, episode in enumerate(episodes):
        if episode.states is None or episode.actions is None or footage.fps is None:
            raise FootageError(f"{footage.path} records no joint states and actions to replay")
        place = {"episode_chunk": index // CHUNK_EPISODES, "episode_index": index}
        views = map(render, footage.in_radians(episode.states, joint_limits_rad))
        shapes, stats = _write_videos(folder, place, views, footage.fps)
        ticks = np.arange(episode.length)
        columns = {
            STATE: episode.states.astype(np.float32),
            ACTION: episode.actions.astype(np.float32),
            "timestamp": (ticks / footage.fps).astype(np.float32),
            "frame_index": ticks,
            "episode_index": np.full_like(ticks, index),
            "index": frames + ticks,
            "task_index": np.full_like(ticks, tasks.index(episode.task)),
        }
        table = pa.table({name: list(values) for name, values in columns.items()})
        pq.write_table(table, _new_file(folder / DATA_PATH.format(**place)))
        for key, shape in shapes.items():
            names = ["height", "width", "channels"]
            features[key] = {"dtype": "video", "shape": shape, "names": names}
        for name, values in columns.items():
            rows = values.reshape(len(ticks), -1)
            joints = footage.joint_names if name in (STATE, ACTION) else None
            features[name] = {"dtype": rows.dtype.name, "shape": rows.shape[1:], "names": joints}
            stats[name] = _statistics(rows, len(ticks))
        listed.append({"episode_index": index, "tasks": [episode.task], "length": episode.length})
        statistics.append({"episode_index": index, "stats": stats})
        frames += episode.length
    meta = folder / "meta"
    _write_json(folder / DECLARATION, [{"units": footage.units}])
    _write_json(meta / "episodes.jsonl", listed)
    _write_json(meta / "episodes_stats.jsonl", statistics)
    _write_json(meta / "tasks.jsonl", ({"task_index": i, "task": t} for i, t in enumerate(tasks)))
    # Last, so that an interrupted write is never taken for a dataset.
    _write_json(meta / "info.json", [_info(len(listed), frames, len(tasks), footage.fps, features)])


def _info(
    episodes: int, frames: int, tasks: int, fps: float | None, features: dict[str, Any]
) -> dict[str, Any]:
    return {
        "codebase_version": "v2.1",
        "robot_type": None,
        "total_episodes": episodes,
        "total_frames": frames,
        "total_tasks": tasks,
        "total_videos": episodes * sum(key.startswith(IMAGES) for key in features),
        "total_chunks": -(-episodes // CHUNK_EPISODES),
        "chunks_size": CHUNK_EPISODES,
        "fps": fps,
        "splits": {"train": f"0:{episodes}"},
        "data_path": DATA_PATH,
        "video_path": VIDEO_PATH,
        "features": features,
    }


def _write_videos(
    folder: Path, place: dict[str, int], views: Iterable[Mapping[str, Array]], fps: float
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns each camera's frame shape, and the statistics of a grid of its pixels."""
    outputs, streams, shapes, samples = {}, {}, {}, dict[str, list[Array]]()
    rate = Fraction(fps).limit_denominator(1001)
    with ExitStack() as files:
        for view in views:
            for camera, picture in view.items():
                key = IMAGES + camera
                if key not in streams:
                    path = _new_file(folder / VIDEO_PATH.format(video_key=key, **place))
                    outputs[key] = files.enter_context(av.open(str(path.absolute()), "w"))
                    # A key frame every other frame, since training reads frames at random.
                    streams[key] = outputs[key].add_stream("h264", rate, {"crf": "18", "g": "2"})
                    streams[key].height, streams[key].width, _ = shapes[key] = picture.shape
                frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
                outputs[key].mux(streams[key].encode(frame))
                samples.setdefault(key, []).append(picture[::8, ::8].reshape(-1, 3, 1, 1) / 255)
        for key, stream in streams.items():
            outputs[key].mux(stream.encode())
    stats = {key: _statistics(np.concatenate(grids), len(grids)) for key, grids in samples.items()}
    return shapes, stats


def _statistics(rows: Array, count: int) -> dict[str, Any]:
    names = ("min", "max", "mean", "std")
    return {name: getattr(rows, name)(axis=0).tolist() for name in names} | {"count": [count]}


def _write_json(path: Path, rows: Iterable[object]) -> None:
    _new_file(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def _new_file(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
