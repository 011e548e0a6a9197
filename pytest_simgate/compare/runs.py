"""Our own run folders and their archives."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_simgate.compare.headers import TRACE
from pytest_simgate.compare.sheet import Sheet, by_field
from pytest_simgate.design.design import ONLY_LEVEL
from pytest_simgate.results import archive
from pytest_simgate.results.record import Record


def read_run(path: Path) -> Sheet:
    """A row per case of the design, so that an errored or missing episode cannot go unnoticed."""
    with archive.opened(path) as run:
        summary = run.summary()
        found = {record.case: record for record in run.records()}
    unneeded: dict[tuple[str, str, str], int] = {}  # arms that stopped apart are cut to the first
    for cell in summary.cells:
        key = cell.experiment, cell.stage, cell.tier
        unneeded[key] = max(unneeded.get(key, 0), cell.not_needed)
    rows: list[dict[str, Any]] = []
    for design in summary.designs.values():
        for stage in design.stages:
            cases = list(design.cases(stage))
            for index, case in enumerate(cases if any(each in found for each in cases) else ()):
                used = stage.seed_count - unneeded[design.name, stage.name, case.tier]
                if index // len(stage.cells) < used:
                    rows.append({**_recorded(found.get(case)), **case._asdict()})
    if all(row["tier"] == row.get("task", row["tier"]) for row in rows) and any(
        row.get("task") for row in rows
    ):  # its tiers are its tasks, which are compared as such
        rows = [row | {"task": row["tier"], "tier": ONLY_LEVEL} for row in rows]
    sheet = Sheet.from_fields(str(path), by_field(rows), [row["seed"] for row in rows], "seed")
    return replace(sheet, marks_errors=True)


def _recorded(record: Record | None) -> dict[str, Any]:
    if record is None or record.status != "ok":
        return {}
    return {"task": record.task, TRACE: record.trace_sha256, **record.metrics}
