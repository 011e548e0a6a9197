"""Allure's history, taken from the run folders beside this one and then kept in it."""

import json
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any

from pytest_simgate.errors import SimgateError
from pytest_simgate.report.allure_labels import STATUSES
from pytest_simgate.report.allure_results import MAX_LISTED_CASES
from pytest_simgate.report.run import Run, md5
from pytest_simgate.results.describe import measurements
from pytest_simgate.results.run_folder import SUMMARY, RunFolder
from pytest_simgate.results.summary import Summary

HISTORY = "allure-history.jsonl"
MAX_RUNS = 10
MAX_NEIGHBOURS_READ = 50


def keep_history(run: Run) -> None:
    """Gates of the last runs of these experiments, and the cases of the very last."""
    here = run.folder.path.resolve()
    points: list[dict[str, Any]] = []
    dated = []
    for path in here.parent.glob(f"*/{SUMMARY}"):
        with suppress(OSError):
            dated.append((path.stat().st_mtime, path.parent))
    for _, path in sorted(dated, reverse=True)[:MAX_NEIGHBOURS_READ]:
        # A neighbour may be damaged, half written or no run at all.
        with suppress(SimgateError, OSError, KeyError, TypeError, ValueError):
            summary = RunFolder(path).summary()
            if path != here and len(points) < MAX_RUNS and _is_comparable(summary, run.summary):
                points.append(_point(RunFolder(path), summary, with_cases=not points))
    if points:
        lines = (json.dumps(each) + "\n" for each in sorted(points, key=lambda p: p["timestamp"]))
        run.folder.write(run.folder.path / HISTORY, "".join(lines).encode())


def _is_comparable(earlier: Summary, summary: Summary) -> bool:
    return bool(
        earlier.finished
        and earlier.started <= summary.started
        and earlier.exploratory == summary.exploratory
        and earlier.designs.keys() & summary.designs.keys()
    )


def _point(folder: RunFolder, summary: Summary, *, with_cases: bool) -> dict[str, Any]:
    """One line of Allure 3's history file."""
    started_ms = int(datetime.fromisoformat(summary.started).timestamp() * 1000)
    outcomes: dict[str, tuple[str, str | None]] = {
        gate.id: (gate.status, "\n".join(measurements(gate)[:3])[:1000])
        for gate in summary.gates
        if gate.selected
    }
    for finding in summary.findings.values():
        outcomes[finding.id] = "passed" if finding.verdict else "skipped", finding.verdict
    for record in islice(folder.records(), MAX_LISTED_CASES * with_cases):
        outcomes[str(record.case)] = "passed" if record.status == "ok" else "error", ""
    results = {
        f"{md5(key)}.{md5('')}": {
            "id": md5(key),
            "name": key,
            "status": STATUSES[status],
            "message": message or "",
            "start": started_ms,
            "stop": started_ms,
            "duration": 0,
        }
        for key, (status, message) in outcomes.items()
    }
    return {
        "uuid": md5(f"{folder.path.name}{started_ms}"),
        "name": folder.path.name,
        "timestamp": started_ms,
        "knownTestCaseIds": [md5(key) for key in outcomes],
        "testResults": results,
    }
