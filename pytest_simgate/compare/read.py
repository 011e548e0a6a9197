"""Opens any results that `simgate compare` accepts."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pytest_simgate.compare.delimited import read_delimited
from pytest_simgate.compare.json_files import read_json
from pytest_simgate.compare.sheet import ResultsError, Sheet
from pytest_simgate.results import archive

MAX_BYTES = 2**30
LEROBOT_FILE = "eval_info.json"
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def read(path: Path, expected_columns: Collection[str]) -> Sheet:
    if (path / LEROBOT_FILE).is_file():
        path = path / LEROBOT_FILE
    is_run = path.is_dir() or path.suffix == archive.SUFFIX
    sheet = _read_run(path) if is_run else _read_file(path, expected_columns)
    if not len(sheet):
        raise ResultsError(f"{path} holds no episodes: expected a row for each")
    return sheet


def _read_file(path: Path, expected_columns: Collection[str]) -> Sheet:
    if path.stat().st_size > MAX_BYTES:
        raise ResultsError(f"{path} is over {MAX_BYTES >> 30} GiB: keep only the columns needed")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() in JSON_SUFFIXES or re.match(r"[\s\[]*\{", text):
            return read_json(str(path), text)
    except (ValueError, RecursionError) as error:
        raise ResultsError(f"cannot read {path} ({error}): save it as UTF-8 CSV or JSON") from None
    return read_delimited(str(path), text, expected_columns)


def _read_run(path: Path) -> Sheet:
    """A row per case of the design, so that an errored or missing episode cannot go unnoticed."""
    with archive.opened(path) as run:
        designs = run.summary().designs
        found = {record.case: record for record in run.records()}
    rows: list[dict[str, Any]] = []
    for design in designs.values():
        for stage in design.stages:
            ran = {case.seed for case in design.cases(stage) if case in found}
            looks = design.looks if design.sequential else [stage.seed_count]
            seed_count = next(n for n in looks if ran <= set(design.seeds[:n]))
            for case in design.cases(stage, seed_count) if ran else ():
                counted = case in found and found[case].status == "ok"
                rows.append({**(found[case].metrics if counted else {}), **case._asdict()})
    return Sheet.from_records(str(path), rows, [row["seed"] for row in rows], "seed")
