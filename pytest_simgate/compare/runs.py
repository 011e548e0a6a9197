"""Our own run folders and their archives."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_simgate.compare.headers import TRACE
from pytest_simgate.compare.sheet import Sheet, by_field
from pytest_simgate.results import archive
from pytest_simgate.results.record import Record


def read_run(path: Path) -> Sheet:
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
                rows.append({**_recorded(found.get(case)), **case._asdict()})
    sheet = Sheet.from_fields(str(path), by_field(rows), [row["seed"] for row in rows], "seed")
    return replace(sheet, marks_errors=True)


def _recorded(record: Record | None) -> dict[str, Any]:
    if record is None or record.status != "ok":
        return {}
    return {"task": record.task, TRACE: record.trace_sha256, **record.metrics}
