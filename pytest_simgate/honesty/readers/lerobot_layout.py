"""What a LeRobot dataset holds, and where.

Datasets in the wild bend the layout, so the version string is never read: files are found by the
templates in meta/info.json, and what the metadata lack is taken from the files that are there.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

STATE, ACTION, IMAGES = "observation.state", "action", "observation.images."
V3_TEMPLATES = {
    "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
    "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
}
_OTHER_TEMPLATES = {
    "data_path": ["data/chunk-{chunk_index:03d}/episode_{episode_index:06d}.parquet"],
    "video_path": [
        "videos/chunk-{chunk_index:03d}/{video_key}/episode_{episode_index:06d}.mp4",
        "videos/{video_key}/chunk-{chunk_index:03d}/episode_{episode_index:06d}.mp4",
    ],
}
CHUNK_SIZE = 1000

Row = dict[str, Any]  # an episode's metadata


class Layout:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.info = _parsed((root / "meta" / "info.json").read_bytes(), "meta/info.json")
        self._features = self.info.get("features") or {}
        self._templates = {kind: self._template(kind) for kind in V3_TEMPLATES}
        self.data_files = self.files("data_path")

    def cameras(self) -> dict[str, str]:
        """Each camera's kind: "video", or "image" where its pictures are in the data files."""
        kinds = {key: feature.get("dtype") for key, feature in self._features.items()}
        if listed := {key: kind for key, kind in kinds.items() if kind in ("video", "image")}:
            return listed
        folders = {part for path in self.files("video_path") for part in self._parts(path)[1:-1]}
        columns = pq.read_schema(self.data_files[0]) if self.data_files else []
        return {
            **{name: "video" for name in folders if not name.startswith("chunk-")},
            **{
                column.name: "image"
                for column in columns
                if pa.types.is_struct(column.type) and column.type.get_field_index("bytes") >= 0
            },
        }

    def episodes(self, camera: str) -> list[Row]:
        """In recorded order, from the first source that knows of any."""
        rows = self._listed("episodes") or self._in_file_names(camera) or self._in_the_data()
        by_index: dict[int, Row] = {}
        for row in rows:  # some datasets list their episodes twice
            by_index.setdefault(int(row["episode_index"]), {}).update(row)
        if not by_index:
            raise ValueError("neither its metadata nor its files show an episode")
        return [by_index[index] | {"episode_index": index} for index in sorted(by_index)]

    def tasks(self) -> dict[int, str]:
        # In v3 the text is pandas' index, whose column goes by several names.
        return {
            row.get("task_index", index): next((v for v in row.values() if isinstance(v, str)), "")
            for index, row in enumerate(self._listed("tasks"))
        }

    def names(self, feature: str, count: int) -> list[str] | None:
        """People nest these in lists and dicts, or give one name to them all."""
        names = list(_texts(self._features.get(feature, {}).get("names")))
        return names if len(set(names)) == len(names) == count else None

    def path(self, kind: str, row: Row, camera: str = "") -> Path:
        if isinstance(row.get(kind), Path):  # found by looking
            return row[kind]
        index, prefix = row["episode_index"], f"videos/{camera}" if camera else "data"
        chunk_size = int(self.info.get("chunks_size") or CHUNK_SIZE)
        chunk = row.get(f"{prefix}/chunk_index", index // chunk_size)
        return self.root / self._templates[kind].format(
            episode_index=index,
            episode_chunk=chunk,
            chunk_index=chunk,
            file_index=row.get(f"{prefix}/file_index", index),
            video_key=camera,
        )

    def files(self, kind: str, camera: str = "*") -> list[Path]:
        return self._matching(self._templates[kind].replace("{video_key}", camera))

    def omits_video_file(self, row: Row, camera: str) -> bool:
        is_numbered = "{file_index" in self._templates["video_path"]
        return is_numbered and f"videos/{camera}/file_index" not in row

    def _template(self, kind: str) -> str:
        usual = [V3_TEMPLATES[kind], *_OTHER_TEMPLATES[kind]]
        template = self.info.get(kind) or next(filter(self._matching, usual), usual[0])
        if Path(template).is_absolute() or ".." in Path(template).parts:
            raise ValueError(f"its {kind} leads outside the dataset, to {template}")
        return template

    def _matching(self, template: str) -> list[Path]:
        found = self.root.glob(re.sub(r"(\{.*?\})+", "*", template))
        return sorted((path for path in found if path.name[0] != "."), key=_numbers)

    def _parts(self, path: Path) -> tuple[str, ...]:
        return path.relative_to(self.root).parts

    def _listed(self, name: str) -> list[Row]:
        meta, rows = self.root / "meta", []
        for path in sorted([*meta.glob(f"{name}/**/[!.]*.parquet"), *meta.glob(f"{name}.parquet")]):
            with pq.ParquetFile(path) as file:  # `read_table` refuses a column that is there twice
                wanted = [each for each in file.schema_arrow.names if not each.startswith("stats")]
                rows += file.read(wanted).to_pylist()
        if not rows and (lines := meta / f"{name}.jsonl").exists():
            numbered = enumerate(lines.read_bytes().splitlines(), start=1)
            rows = [_parsed(line, f"line {n} of {lines}") for n, line in numbered if line.strip()]
        return [{key: value for key, value in row.items() if value is not None} for row in rows]

    def _in_the_data(self) -> list[Row]:
        return [
            {"episode_index": index, "data_path": path}
            for path in self.data_files
            for index in pq.read_table(path, columns=["episode_index"])[0].unique().to_pylist()
        ]

    def _in_file_names(self, camera: str) -> list[Row]:
        """Every episode that has a data file of its own, or else a video of its own."""
        kind = "data_path" if self.data_files else "video_path"
        files = self.files(kind, camera) if "{episode_index" in self._templates[kind] else []
        return [{"episode_index": _numbers(path)[-1]} for path in files]


def _parsed(text: bytes, source: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{source} is not a JSON object ({error})") from error


def _numbers(path: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", str(path.with_suffix("")))]


def _texts(nested: object) -> Iterator[str]:
    if isinstance(nested, str):
        yield nested
    elif isinstance(nested, (list, dict)):
        for each in nested.values() if isinstance(nested, dict) else nested:
            yield from _texts(each)
