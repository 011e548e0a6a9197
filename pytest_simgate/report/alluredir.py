"""Completes a user's --alluredir with what only the run folder has.

allure-pytest writes from the workers, so it misses a case that killed its worker, everything on
a remote worker, and a gate's pictures and videos, which are made afterwards.
"""

import json
import shutil
import uuid
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from pytest_simgate.report.allure_results import FOLDER
from pytest_simgate.results.run_folder import RunFolder


def complete_alluredir(folder: RunFolder, alluredir: Path) -> None:
    summary, source = folder.summary(), folder.path / FOLDER
    gates = {gate.id for gate in (*summary.gates, *summary.findings.values())}
    cases = {str(record.case) for record in folder.records()}
    written = _results_since(alluredir, datetime.fromisoformat(summary.started).timestamp())
    for path in source.glob("*-result.json"):
        ours = json.loads(path.read_bytes())
        key, name = ours["testCaseId"], uuid.uuid4().hex  # the folder may hold earlier runs
        if key in gates and key in written:
            target, result = written[key], json.loads(written[key].read_bytes())
            details = result.get("statusDetails", {}) | ours.get("statusDetails", {})
            result |= {"status": ours["status"], "statusDetails": details}
            result.setdefault("descriptionHtml", ours["descriptionHtml"])
        elif (key in gates or key in cases) and key not in written:
            target = alluredir / f"{name}-result.json"
            result = ours | {"uuid": name, "attachments": []}
        else:
            continue
        _add_attachments(result, ours["attachments"], source, alluredir)
        target.write_text(json.dumps(result))
    for name in ("categories.json", "environment.properties"):
        if (source / name).exists() and not (alluredir / name).exists():  # the user's own wins
            shutil.copy(source / name, alluredir)


def _results_since(alluredir: Path, started_s: float) -> dict[str, Path]:
    found = {}
    for path in alluredir.glob("*-result.json"):
        if path.stat().st_mtime >= started_s - 2:  # some file systems round down
            with suppress(ValueError):  # torn by a worker that died while writing it
                result = json.loads(path.read_bytes())
                if result.get("start", 0) >= started_s * 1000:
                    found[result.get("testCaseId")] = path
    return found


def _add_attachments(
    result: dict[str, Any], entries: list[dict[str, str]], source: Path, alluredir: Path
) -> None:
    attachments = result.setdefault("attachments", [])
    present = {each.get("name") for each in attachments}
    for entry in entries:
        if entry["name"] not in present:
            copy = f"{uuid.uuid4().hex}-attachment{Path(entry['source']).suffix}"
            shutil.copy(source / entry["source"], alluredir / copy)
            attachments.append(entry | {"source": copy})
