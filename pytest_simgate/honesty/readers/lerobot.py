"""LeRobot datasets, v2 and v3, read without LeRobot.

Datasets in the wild bend the layout, so files are found by the templates in meta/info.json and
episodes by whichever list is there, never by the version string.
"""

import json
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pytest_simgate.honesty.readers.media import Video, read_picture
from pytest_simgate.honesty.readers.recording import (
    FootageError,
    RecordedFootage,
    Recording,
    choose_camera,
)
from pytest_simgate.rollout.observation import Array

STATE, ACTION, IMAGES = "observation.state", "action", "observation.images."


def read_lerobot(root: Path, camera: str) -> RecordedFootage:
    try:
        return _Dataset(root, camera).footage()
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        cause = f"its metadata lack {error}" if isinstance(error, KeyError) else error
        raise FootageError(f"cannot read the LeRobot dataset {root}: {cause}") from error


class _Dataset:
    def __init__(self, root: Path, camera: str) -> None:
        self._root = root
        self._info = json.loads((root / "meta" / "info.json").read_bytes())
        self._features = self._info["features"]
        keys = [key for key, kind in self._features.items() if kind["dtype"] in ("video", "image")]
        names = {name: key for key in keys for name in (key, key.removeprefix(IMAGES))}
        self._key = choose_camera(camera, names, root)
        # In v3 many episodes share a file.
        self._video, self._table = cache(Video), cache(self._read_table)

    def footage(self) -> RecordedFootage:
        listed = sorted(self._listed_episodes(), key=lambda row: row["episode_index"])
        if not listed:
            raise ValueError("neither meta/episodes.jsonl nor meta/episodes/ lists an episode")
        episodes = [self._recording(row) for row in listed]
        names = self._features.get(STATE, {}).get("names")
        return RecordedFootage(self._root, episodes, self._info["fps"], names)

    def _listed_episodes(self) -> list[dict[str, Any]]:
        rows = []
        for path in sorted(self._root.glob("meta/episodes/**/[!.]*.parquet")):
            wanted = [name for name in pq.read_schema(path).names if not name.startswith("stats")]
            rows += pq.read_table(path, columns=wanted).to_pylist()
        lines = self._root / "meta" / "episodes.jsonl"
        if not rows and lines.exists():
            rows = [json.loads(line) for line in lines.read_bytes().splitlines() if line.strip()]
        return rows

    def _recording(self, row: dict[str, Any]) -> Recording:
        index, length = row["episode_index"], row["length"]
        data_path = self._path("data_path", row, "data")
        table = self._table(data_path)
        rows = np.flatnonzero(table["episode_index"].to_numpy() == index)
        if len(rows) != length or not length:
            raise ValueError(f"episode {index} lists {length} frames; {data_path} has {len(rows)}")
        states, actions = (
            np.stack(table[name].take(rows).to_numpy()) if name in table.column_names else None
            for name in (STATE, ACTION)
        )
        recording = partial(
            Recording,
            str(index),
            length,
            states=states,
            actions=actions,
            task=next(iter(row.get("tasks") or []), ""),
        )
        if self._features[self._key]["dtype"] == "image":
            return recording([data_path], partial(self._pictures, data_path), int(rows[0]))
        video = self._video(self._path("video_path", row, f"videos/{self._key}"))
        start_s = row.get(f"videos/{self._key}/from_timestamp", 0.0)
        first = int(np.searchsorted(video.times_s, start_s - 0.5 / self._info["fps"]))
        if first + length > len(video.times_s):
            raise ValueError(
                f"episode {index} needs {length} frames from {start_s:g} s of {video.path}, "
                f"which has {len(video.times_s) - first} from there"
            )
        return recording([video.path], video.read, first)

    def _path(self, template: str, row: dict[str, Any], prefix: str) -> Path:
        index = row["episode_index"]
        chunk = row.get(f"{prefix}/chunk_index", index // self._info.get("chunks_size", 1000))
        relative = Path(
            self._info[template].format(
                episode_index=index,
                episode_chunk=chunk,
                chunk_index=chunk,
                file_index=row.get(f"{prefix}/file_index", index),
                video_key=self._key,
            )
        )
        if relative.is_absolute() or ".." in relative.parts:
            raise ValueError(f"its {template} leads outside the dataset, to {relative}")
        return self._root / relative

    def _read_table(self, path: Path) -> pa.Table:
        present = pq.read_schema(path).names
        return pq.read_table(path, columns=["episode_index", *({STATE, ACTION} & set(present))])

    def _pictures(self, path: Path, rows: Sequence[int]) -> list[Array]:
        cells = pq.read_table(path, columns=[self._key])[self._key].take(rows).to_pylist()
        return [read_picture(cell["bytes"] or self._root / cell["path"], path) for cell in cells]
