"""LeRobot datasets, v2 and v3, read without LeRobot."""

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pytest_simgate.honesty.readers.declaration import (
    DECLARATION,
    Declaration,
    FootageError,
    how_to_skip,
)
from pytest_simgate.honesty.readers.lerobot_layout import ACTION, STATE, Layout, Row
from pytest_simgate.honesty.readers.media import Video, read_picture
from pytest_simgate.honesty.readers.recording import RecordedFootage, Recording, choose_camera
from pytest_simgate.rollout.observation import Array

_STATES, _ACTIONS = (STATE, "state"), (ACTION, "actions")  # the second names are openpi's


def read_lerobot(root: Path, wanted: Sequence[str], declared: Declaration) -> RecordedFootage:
    try:
        return _Dataset(Layout(root), wanted, declared).footage()
    except (OSError, ValueError, KeyError, TypeError, AttributeError, pa.ArrowException) as error:
        cause = f"its metadata lack {error}" if isinstance(error, KeyError) else error
        raise FootageError(f"cannot read the LeRobot dataset {root}: {cause}") from error


class _Dataset:
    def __init__(self, layout: Layout, wanted: Sequence[str], declared: Declaration) -> None:
        self._layout, self._declared, cameras = layout, declared, layout.cameras()
        self._camera = choose_camera(wanted, cameras, layout.root)
        self._is_video = cameras[self._camera] == "video"
        self._start_key = f"videos/{self._camera}/from_timestamp"
        # In v3 many episodes share a file.
        self._video, self._table = cache(Video), cache(_read_numbers)
        self._picture_column = lru_cache(1)(partial(pq.read_table, columns=[self._camera]))

    def footage(self) -> RecordedFootage:
        layout, rows = self._layout, self._layout.episodes(self._camera)
        if self._is_video:
            self._place_in_videos(rows)
        rows = [row for row in rows if not self._declared.skips(row["episode_index"])]
        if not rows:
            raise ValueError(f"its {DECLARATION} skips every episode")
        self._require_files(rows)
        episodes = [self._recording(row) for row in rows]
        if len({0 if each.states is None else each.states.shape[1] for each in episodes}) > 1:
            raise ValueError("its episodes do not all record the same joints")
        return RecordedFootage(
            layout.root,
            episodes,
            self._declared,
            self._camera,
            layout.info.get("fps") or self._measured_fps(rows),
            self._names(_STATES, rows),
            self._names(_ACTIONS, rows),
            layout.info.get("robot_type"),
        )

    def _place_in_videos(self, rows: list[Row]) -> None:
        """Where the metadata do not say, episodes that share videos follow one another in them."""
        layout, camera = self._layout, self._camera
        runs: dict[tuple[Path, ...], list[Row]] = {}
        for row in rows:
            runs.setdefault((layout.path("video_path", row, camera),), []).append(row)
        files = layout.files("video_path", camera)
        is_pooled = 0 < len(layout.data_files) < len(rows) and 0 < len(files) < len(rows)
        if is_pooled and layout.omits_video_file(rows[0], camera):
            runs = {tuple(files): rows}
        for paths, run in runs.items():
            if len(run) > 1 and any(self._start_key not in row for row in run):
                self._lay_end_to_end(run, paths)

    def _lay_end_to_end(self, rows: list[Row], paths: Sequence[Path]) -> None:
        starts = [(path, time_s) for path in paths for time_s in self._video(path).times_s]
        lengths = [self._length(row, self._data(row)[1]) for row in rows]
        if sum(lengths) != len(starts):
            raise ValueError(
                f"its metadata do not say where each episode starts in {paths[0]}, and the "
                f"episodes' {sum(lengths)} frames do not add up to the {len(starts)} filmed"
            )
        for row, first in zip(rows, np.cumsum([0, *lengths]), strict=False):
            row["video_path"], row[self._start_key] = starts[first]

    def _require_files(self, rows: list[Row]) -> None:
        """Names every episode at once, since part of a dataset is often all that was copied."""
        kinds = [("data_path", "")] * bool(self._layout.data_files or not self._is_video)
        kinds += [("video_path", self._camera)] * self._is_video
        paths = ((row, self._layout.path(kind, row, key)) for row in rows for kind, key in kinds)
        if missing := {row["episode_index"]: path for row, path in paths if not path.exists()}:
            go_on = f", or {how_to_skip(self._layout.root, self._declared, missing)}"
            go_on *= len(missing) < len(rows)
            raise ValueError(
                f"{len(missing)} of {len(rows)} episodes have a file missing, such as "
                f"{next(iter(missing.values()))}. Copy or download it again" + go_on
            )

    def _data(self, row: Row) -> tuple[pa.Table, Array | None]:
        """The episode's rows and their places in its file. A copy of the videos alone has none."""
        if not self._layout.data_files:
            return pa.table({}), None
        table = self._table(self._layout.path("data_path", row))
        places = np.arange(len(table))
        if "episode_index" in table.column_names:
            places = places[table["episode_index"].to_numpy() == row["episode_index"]]
        return table.take(places), places

    def _length(self, row: Row, places: Array | None) -> int:
        listed = row.get("length", row.get("num_frames"))
        if places is None:
            return int(listed) if listed is not None else self._filmed_frames(row)
        if not len(places) or (listed is not None and int(listed) != len(places)):
            raise ValueError(
                f"episode {row['episode_index']} lists {listed or 'some'} frames; "
                f"{self._layout.path('data_path', row)} has {len(places)}"
            )
        return len(places)

    def _filmed_frames(self, row: Row) -> int:
        video = self._video_of(row)
        end = video.index_at(row.get(f"videos/{self._camera}/to_timestamp", np.inf))
        return end - video.index_at(row.get(self._start_key, 0.0))

    def _video_of(self, row: Row) -> Video:
        return self._video(self._layout.path("video_path", row, self._camera))

    def _recording(self, row: Row) -> Recording:
        index, (data, places) = row["episode_index"], self._data(row)
        length = self._length(row, places)
        recording = partial(
            Recording,
            str(index),
            length,
            states=_vectors(data, _STATES),
            actions=_vectors(data, _ACTIONS),
            task=self._task(row, data),
        )
        if not self._is_video:
            assert places is not None
            path = self._layout.path("data_path", row)
            return recording([path], partial(self._pictures, path, places))
        video, start_s = self._video_of(row), row.get(self._start_key, 0.0)
        first = video.index_at(start_s)
        if first + length > len(video.times_s) or length < 1:
            raise ValueError(
                f"episode {index} needs {length} frames from {start_s:g} s of {video.path}, "
                f"which has {len(video.times_s) - first} from there"
            )
        return recording([video.path], video.read, first)

    def _task(self, row: Row, data: pa.Table) -> str:
        if listed := row.get("tasks") or row.get("task"):
            return str(listed[0] if isinstance(listed, list) else listed)
        has_index = "task_index" in data.column_names
        return self._tasks.get(data["task_index"][0].as_py(), "") if has_index else ""

    @cached_property
    def _tasks(self) -> dict[int, str]:
        return self._layout.tasks()

    def _names(self, columns: Sequence[str], rows: list[Row]) -> list[str] | None:
        data = self._data(rows[0])[0]
        values, name = _vectors(data, columns), _present(data, columns)
        return None if values is None else self._layout.names(str(name), values.shape[1])

    def _measured_fps(self, rows: list[Row]) -> float | None:
        data = self._data(rows[0])[0]
        times_s = (
            self._video_of(rows[0]).times_s if self._is_video else _vectors(data, ["timestamp"])
        )
        if times_s is None or not np.ptp(times_s):
            return None
        return round(float((len(times_s) - 1) / np.ptp(times_s)), 2)

    def _pictures(self, path: Path, places: Array, indices: Sequence[int]) -> list[Array]:
        root, cells = self._layout.root, self._picture_column(path)[0].take(places[list(indices)])
        return [read_picture(c["bytes"] or root / c["path"], path) for c in cells.to_pylist()]


def _read_numbers(path: Path) -> pa.Table:
    wanted = ("episode_index", "task_index", "timestamp", *_STATES, *_ACTIONS)
    with pq.ParquetFile(path) as file:
        return file.read([name for name in wanted if name in file.schema_arrow.names])


def _present(data: pa.Table, names: Sequence[str]) -> str | None:
    return next((name for name in names if name in data.column_names), None)


def _vectors(data: pa.Table, names: Sequence[str]) -> Array | None:
    name = _present(data, names)
    return np.stack(data[name].to_numpy()).reshape(len(data), -1) if name else None
