"""Chooses the few videos that a report shows, and has a child process render them."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

from pytest_simgate.report import suspects
from pytest_simgate.report.run import Run
from pytest_simgate.report.suspects import Shot
from pytest_simgate.results.summary import FindingEntry

MAX_REQUESTED = 40
MAX_UNREQUESTED = 4
TIMEOUT_S = 900


def video_path(run: Run, shot: Shot) -> Path:
    """Named by the traces too, so that a resumed run never shows another episode's video."""
    content = json.dumps([(case, run.trace_sha256(case)) for case in shot])
    return run.folder.path / "videos" / f"{hashlib.sha256(content.encode()).hexdigest()[:16]}.webm"


def can_film(run: Run, shot: Shot) -> bool:
    return all(run.designs[case.experiment].film and run.trace_sha256(case) for case in shot)


def suite_folders(run: Run) -> list[str]:
    """Where a `film` beside the tests is, for a process that has imported none of them."""
    files = (each.partition("::")[0] for each in run.summary.rerun.case_ids.values())
    return [str(Path(file).resolve().parent) for file in files]


def render_videos(run: Run) -> str:
    """Render into the run folder. Returns what went wrong, or nothing."""
    asked = (each.shot for gate in [*run.gates, *run.findings] for each in suspects.requested(gate))
    shots = {
        "requested": [shot for shot in dict.fromkeys(asked) if can_film(run, shot)][:MAX_REQUESTED],
        "unrequested": _most_telling(run)[:MAX_UNREQUESTED],
    }
    if all(video_path(run, shot).exists() for each in shots.values() for shot in each):
        return ""
    search = [*sys.path, *suite_folders(run)]
    try:
        # A renderer can crash or hang, and must not take the finished run with it.
        child = subprocess.run(
            [sys.executable, "-m", "pytest_simgate.report.film", str(run.folder.path)],
            input=json.dumps(shots),
            env={**os.environ, "PYTHONPATH": os.pathsep.join(search)},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        return f"Some videos are missing: rendering took over {TIMEOUT_S} s."
    if not child.returncode:
        return ""
    last_line = child.stderr.strip().rpartition("\n")[2]
    cause = (
        last_line if child.returncode > 0 else f"the renderer died of signal {-child.returncode}"
    )
    return f"Some videos are missing ({cause}): `simgate replay RUN CASE` shows the whole error."


def _most_telling(run: Run) -> list[Shot]:
    """Gates that did not pass, then verdicts, then the rest; every top seed before any second."""
    ranked = []
    for gate in [*run.gates, *run.findings]:
        urgency = 0 if gate.status != "passed" else 1 if isinstance(gate, FindingEntry) else 2
        paired = [each for each in gate.estimates if len(each.recipe.columns) == 2]
        estimates = gate.estimates if urgency == 0 else paired
        for group in (
            *map(suspects.offenders, gate.exact_checks),
            *map(suspects.movers, estimates),
        ):
            ranked += [((urgency, place), each.shot) for place, each in enumerate(group)]
    shots = dict.fromkeys(shot for _, shot in sorted(ranked, key=lambda each: each[0]))
    return [
        shot
        for shot in shots
        if can_film(run, shot) and len({*map(run.trace_sha256, shot)}) == len(shot)
    ]
