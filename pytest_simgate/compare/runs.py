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
        designs = run.summary().designs
        found = {record.case: record for record in run.records()}
    rows: list[dict[str, Any]] = []
    for design in designs.values():
        for stage in design.stages:
            ran = [case for case in design.cases(stage) if case in found]
            by_cell = design.sequential and design.sequential.by_cell
            for tier in dict.fromkeys(tier for _, tier in stage.cells) if ran else ():
                order = design.seed_order(tier)
                seeds = {case.seed for case in ran if case.tier == tier or not by_cell}
                looks = design.looks if design.sequential else [stage.seed_count]
                seed_count = next(n for n in looks if seeds <= set(order[:n]))
                for case in (each for each in design.cases(stage, seed_count) if each.tier == tier):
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
