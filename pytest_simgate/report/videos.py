"""Chooses the few videos that a report shows, and has a child process render them."""

import hashlib
import json
import os
import subprocess
import sys
from itertools import zip_longest
from pathlib import Path

from pytest_simgate.report import suspects
from pytest_simgate.report.run import Media, Run
from pytest_simgate.report.suspects import Shot
from pytest_simgate.results.summary import GateEntry

MAX_REQUESTED = 40
# Of videos that nobody asked for: how many, and the seconds after which no other is started.
WHEN_GREEN, WHEN_RED = (5, 5), (40, 20)
TIMEOUT_S = 900
SUFFIXES = (".mp4", ".webm")  # release 0.1.0 wrote the second


def video_path(run: Run, shot: Shot) -> Path:
    """Named by the traces too, so that a resumed run never shows another episode's video."""
    content = json.dumps([(case, run.trace_sha256(case)) for case in shot])
    name = hashlib.sha256(content.encode()).hexdigest()[:16]
    return run.folder.path / "videos" / f"{name}{SUFFIXES[0]}"


def stored_video(run: Run, shot: Shot) -> Media | None:
    if not has_traces(run, shot):
        return None
    for path in map(video_path(run, shot).with_suffix, SUFFIXES):
        if path.exists():
            return Media(" beside ".join(map(str, shot)), f"video/{path.suffix[1:]}", path)
    return None


def has_traces(run: Run, shot: Shot) -> bool:
    return all(map(run.trace_sha256, shot))


def can_replay(run: Run, shot: Shot) -> bool:
    """As far as the run can tell. `simgate replay` also takes a film that was declared since."""
    return has_traces(run, shot) and all(
        run.designs[case.experiment].film or run.records[case].task for case in shot
    )


def render_videos(run: Run) -> str:
    """Render into the run folder. Returns what went wrong, or nothing."""
    gates = [*run.findings, *run.gates]
    red = [gate for gate in gates if gate.status in ("failed", "inconclusive")]
    decisive = (each for gate in gates for each in gate.estimates if each.is_decisive)
    asked = [shot for each in decisive for shot in suspects.telling_shots(run, each)[:1]]
    asked += (each.shot for gate in gates for each in suspects.requested(gate))
    requested = _filmable(run, asked)[:MAX_REQUESTED]
    # What did not pass comes first, and gates that passed are filmed only if nothing else is.
    most, budget_s = WHEN_RED if red else WHEN_GREEN
    telling = [*_most_telling(run, red), *_most_telling(run, [*run.findings])]
    telling = telling or _most_telling(run, run.gates * (not requested))
    unrequested = [shot for shot in dict.fromkeys(telling) if shot not in requested][:most]
    if all(stored_video(run, shot) for shot in (*requested, *unrequested)):
        return ""
    try:
        # A renderer can crash or hang, and must not take the finished run with it.
        child = subprocess.run(
            [sys.executable, "-m", "pytest_simgate.report.film", str(run.folder.path)],
            input=json.dumps([requested, unrequested, budget_s]),
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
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
    missing = [shot for shot in (*requested, *unrequested) if not stored_video(run, shot)]
    remedy = f" For the whole error: {run.replay_command(missing[0])}" if missing else ""
    return f"Some videos are missing ({cause}).{remedy}"


def _filmable(run: Run, shots: list[Shot]) -> list[Shot]:
    return [
        shot
        for shot in dict.fromkeys(shots)
        if has_traces(run, shot) and all(run.designs[case.experiment].film for case in shot)
    ]


def _most_telling(run: Run, gates: list[GateEntry]) -> list[Shot]:
    """Every measurement's best seed comes before any second."""
    groups: list[list[Shot]] = []
    for gate in gates:
        estimates = [e for e in gate.estimates if gate.status != "passed" or e.recipe.pairs]
        estimates = [each for each in estimates if each.is_decisive] or estimates
        groups += ([each.shot for each in suspects.offenders(c)][:1] for c in gate.exact_checks)
        groups += (suspects.telling_shots(run, each) for each in estimates)
    shots = [shot for place in zip_longest(*groups) for shot in place if shot]
    return [
        shot for shot in _filmable(run, shots) if len({*map(run.trace_sha256, shot)}) == len(shot)
    ]
