"""Writes a LeRobot v3.0 dataset without LeRobot, which needs another Python and numpy."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pytest_simgate.honesty.readers.declaration import FootageError
from pytest_simgate.honesty.readers.lerobot_layout import CHUNK_SIZE, IMAGES, V3_TEMPLATES, Row
from pytest_simgate.rollout.observation import Array, as_uint8

QUANTILES = (0.01, 0.10, 0.50, 0.90, 0.99)  # pi0.5 normalises by these
PIXELS_SAMPLED = 256  # of each frame, for the statistics


class DatasetWriter:
    """Each episode has files of its own, which v3.0 allows."""

    def __init__(
        self, folder: Path, fps: float, names: Mapping[str, Sequence[str] | None], robot: str | None
    ) -> None:
        self._folder, self._names, self._robot = folder, names, robot
        self._fps = int(fps) if fps == int(fps) else fps
        self._features: dict[str, dict[str, Any]] = {}
        self._samples: dict[str, list[Array]] = defaultdict(list)  # an array for each episode
        self._episodes: list[Row] = []
        self._tasks: dict[str, int] = {}
        self._frames = 0

    def add_episode(
        self, task: str, vectors: Mapping[str, Array], views: Iterable[Mapping[str, Array]]
    ) -> None:
        """`vectors` has a row, and `views` a picture by camera, for each frame."""
        index, length = len(self._episodes), len(next(iter(vectors.values())))
        place = dict(zip(("chunk_index", "file_index"), divmod(index, CHUNK_SIZE), strict=True))
        pixels, ticks = self._write_videos(place, views), np.arange(length)
        columns = {
            **{name: values.astype(np.float32) for name, values in vectors.items()},
            "timestamp": (ticks / self._fps).astype(np.float32),
            "frame_index": ticks,
            "episode_index": np.full_like(ticks, index),
            "index": self._frames + ticks,
            "task_index": np.full_like(ticks, self._tasks.setdefault(task, len(self._tasks))),
        }
        samples = self._write_data(place, columns) | pixels
        row = {"episode_index": index, "tasks": [task], "length": length}
        row |= {"dataset_from_index": self._frames, "dataset_to_index": self._frames + length}
        row |= {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0}
        row |= {f"data/{name}": value for name, value in place.items()}
        span = {**place, "from_timestamp": 0.0, "to_timestamp": length / self._fps}
        row |= {f"videos/{key}/{name}": span[name] for key in pixels for name in span}
        for key, rows in samples.items():
            self._samples[key].append(rows)
            row |= {f"stats/{key}/{name}": v for name, v in _statistics(rows, length).items()}
        self._episodes.append(row)
        self._frames += length

    def finish(self) -> None:
        listing = self._new_file("meta/episodes/chunk-000/file-000.parquet")
        pq.write_table(pa.Table.from_pylist(self._episodes), listing)
        tasks = pd.Series(self._tasks, name="task_index").rename_axis("task")
        tasks.to_frame().to_parquet(self._new_file("meta/tasks.parquet"))
        statistics = {
            key: _statistics(np.concatenate(parts), self._frames)
            for key, parts in self._samples.items()
        }
        self._new_file("meta/stats.json").write_text(json.dumps(statistics))
        info = {
            "codebase_version": "v3.0",
            "robot_type": self._robot,
            "total_episodes": len(self._episodes),
            "total_frames": self._frames,
            "total_tasks": len(self._tasks),
            "chunks_size": CHUNK_SIZE,
            "fps": self._fps,
            "splits": {"train": f"0:{len(self._episodes)}"},
            **V3_TEMPLATES,
            "features": self._features,
        }
        # Last, so that an interrupted write is never taken for a dataset.
        self._new_file("meta/info.json").write_text(json.dumps(info, indent=4))

    def _write_data(self, place: Row, columns: Mapping[str, Array]) -> dict[str, Array]:
        """Returns each column with a row for each frame."""
        matrices = {name: values.reshape(len(values), -1) for name, values in columns.items()}
        for name, rows in matrices.items():
            kind = {"dtype": rows.dtype.name, "shape": rows.shape[1:]}
            self._features[name] = kind | {"names": self._names.get(name)}
        # LeRobot reads a feature of one number as a scalar.
        cells = {name: list(m if m.shape[1] > 1 else m[:, 0]) for name, m in matrices.items()}
        pq.write_table(pa.table(cells), self._new_file(V3_TEMPLATES["data_path"].format(**place)))
        return matrices

    def _write_videos(self, place: Row, views: Iterable[Mapping[str, Array]]) -> dict[str, Array]:
        """Returns a sample of each camera's pixels, shaped as LeRobot's statistics are."""
        streams: dict[str, Any] = {}
        samples, random = defaultdict(list), np.random.default_rng(0)
        with ExitStack() as files:
            for view in views:
                for camera, picture in view.items():
                    key, picture = IMAGES + camera, as_uint8(picture)
                    if key not in streams:
                        path = V3_TEMPLATES["video_path"].format(video_key=key, **place)
                        output = files.enter_context(av.open(str(self._new_file(path)), "w"))
                        streams[key] = self._add_stream(output, key, picture.shape)
                    frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
                    streams[key].container.mux(streams[key].encode(frame))
                    samples[key].append(random.choice(picture.reshape(-1, 3), PIXELS_SAMPLED))
            for stream in streams.values():
                stream.container.mux(stream.encode())
        return {
            key: np.concatenate(parts)[..., None, None] / np.float32(255)
            for key, parts in samples.items()
        }

    def _add_stream(self, output: Any, key: str, shape: tuple[int, ...]) -> Any:
        height_px, width_px, channels = shape
        if height_px % 2 or width_px % 2:
            raise FootageError(f"H.264 needs even sides: render {key} at other than {shape[:2]}")
        self._features[key] = {
            "dtype": "video",
            "shape": shape,
            "names": ["height", "width", "channels"],
            "info": {
                "video.height": height_px,
                "video.width": width_px,
                "video.channels": channels,
                "video.codec": "h264",
                "video.pix_fmt": "yuv420p",
                "video.fps": self._fps,
                "is_depth_map": False,
                "has_audio": False,
            },
        }
        rate = Fraction(self._fps).limit_denominator(1001)
        options = {"crf": "18", "g": "2"}  # many key frames, since training reads at random
        return output.add_stream("h264", rate, options, width=width_px, height=height_px)

    def _new_file(self, relative: str) -> Path:
        path = self._folder.absolute() / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _statistics(rows: Array, count: int) -> dict[str, Any]:
    rows = rows.astype(float)  # a float32 sum over a whole dataset drifts
    found = {name: getattr(rows, name)(axis=0) for name in ("min", "max", "mean", "std")}
    found |= {f"q{round(100 * q):02d}": np.quantile(rows, q, axis=0) for q in QUANTILES}
    return {name: values.tolist() for name, values in found.items()} | {"count": [count]}
