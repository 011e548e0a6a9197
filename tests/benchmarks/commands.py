"""Runs a benchmark's sides as the commands that users run."""

import json
import os
import resource
import subprocess
from pathlib import Path
from time import perf_counter

ROOT = Path(__file__).parents[2]


def timed(*command, cwd, **variables):
    """The CPU and wall seconds of a command and its children."""
    before, started_s = resource.getrusage(resource.RUSAGE_CHILDREN), perf_counter()
    subprocess.run([str(each) for each in command], cwd=cwd, env=os.environ | variables, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), perf_counter() - started_s


def records_in(run):
    lines = (run / "episodes.jsonl").read_text().splitlines()
    return sorted(map(json.loads, lines), key=lambda record: record["seed"])
