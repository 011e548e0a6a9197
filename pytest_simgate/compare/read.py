"""Opens any results that `simgate compare` accepts."""

import re
from collections.abc import Collection
from pathlib import Path

from pytest_simgate.compare import vla_eval
from pytest_simgate.compare.delimited import read_delimited
from pytest_simgate.compare.json_files import read_json
from pytest_simgate.compare.limits import check_size
from pytest_simgate.compare.parquet import read_parquet
from pytest_simgate.compare.runs import read_run
from pytest_simgate.compare.sheet import ResultsError, Sheet
from pytest_simgate.compare.workbook import read_workbook
from pytest_simgate.git_lfs import is_lfs_pointer
from pytest_simgate.results import archive

LEROBOT_FILE = "eval_info.json"
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def read(path: Path, expected_columns: Collection[str]) -> Sheet:
    sheet = (_read_folder if path.is_dir() else _read_file)(path, expected_columns)
    if not len(sheet):
        raise ResultsError(f"{path} holds no episodes: expected a row for each")
    return sheet


def _read_folder(path: Path, expected_columns: Collection[str]) -> Sheet:
    if (path / LEROBOT_FILE).is_file():
        return read(path / LEROBOT_FILE, expected_columns)
    if files := sorted(path.glob(vla_eval.FILES)):
        return Sheet.stacked(str(path), {each.name: read(each, expected_columns) for each in files})
    return read_run(path)


def _read_file(path: Path, expected_columns: Collection[str]) -> Sheet:
    size_bytes, suffix = path.stat().st_size, path.suffix.lower()
    if is_lfs_pointer(path):
        raise ResultsError(
            f"{path} is a Git LFS pointer, not the file itself: run `git lfs pull` in its "
            "repository, or download the file from the repository's page"
        )
    if suffix == archive.SUFFIX:
        return read_run(path)
    check_size(path, size_bytes=size_bytes)
    if suffix in (".parquet", ".pq"):
        return read_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        return read_workbook(path, expected_columns)
    try:
        text = path.read_text(encoding="utf-8-sig")
        if suffix in JSON_SUFFIXES or re.match(r"[\s\[]*\{", text):
            return read_json(str(path), text)
    except (ValueError, RecursionError) as error:
        raise ResultsError(
            f"cannot read {path} ({error}): save it as UTF-8 CSV or JSON, .xlsx or .parquet"
        ) from None
    return read_delimited(str(path), text, expected_columns)
