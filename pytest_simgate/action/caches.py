"""Names the caches. Only the default branch saves them, since every other can read only its.

None can make a run green: downloads and the simgate cache are named by what made them, and the
history is shown but never judged.
"""

import hashlib
import os
import shutil
import time
from pathlib import Path

from pytest_simgate.action.job import Job, set_outputs

_RUNS_KEPT = 10
_HISTORY_FILES = ("summary.json", "episodes.jsonl")
# These come and go with no new work done: a driver's note is named after the runner.
_PASSING = ("*.lock", "*.pyc", "driver-*.txt")


def folders() -> dict[str, str]:
    """By the variable that names each. Hugging Face's own folder would hold a login too."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    defaults = {
        "PIP_CACHE_DIR": home / "pip",
        "SIMGATE_CACHE": home / "pytest-simgate",
        "HF_HUB_CACHE": Path(os.environ.get("HF_HOME") or home / "huggingface", "hub"),
    }
    return {name: os.environ.get(name) or str(path) for name, path in defaults.items()}


def to_restore(job: Job) -> dict[str, str]:
    """Each cache's paths, and how the keys start of which the newest is restored."""
    if not job.is_on("cache"):
        return {}
    outputs = {}
    for kind, paths in _paths(job).items():
        # The default branch starts afresh each month, or what is no longer used would pile up.
        is_renewed = job.is_on_default_branch and kind != "history"
        outputs[f"{kind}-path"] = "\n".join(paths)
        outputs[f"{kind}-key"] = _prefix(job, kind) + _month() * is_renewed
    return outputs


def choose_what_to_save(job: Job) -> None:
    """Gives a key to each cache that has gained something."""
    if not (job.is_on_default_branch and job.is_on("cache")):
        return
    for old in sorted(job.runs.glob("*"))[:-_RUNS_KEPT]:
        shutil.rmtree(old)
    for kind, paths in _paths(job).items():
        names = _file_names([str(job.runs)] if kind == "history" else paths)
        digest = hashlib.sha256(os.fsencode("\0".join(names))).hexdigest()[:16]
        key = f"{_prefix(job, kind)}{_month()}{digest}"
        if names and key != job.output(f"restore-{kind}", "cache-matched-key"):
            set_outputs(**{f"{kind}-key": key})


def _paths(job: Job) -> dict[str, list[str]]:
    pip, *data = folders().values()
    history = [str(job.runs / "*" / name) for name in _HISTORY_FILES]
    return {"pip": [pip], "data": data, "history": history}


def _prefix(job: Job, kind: str) -> str:
    return f"{job.slug}-{kind}-{os.environ['RUNNER_OS']}-{os.environ['RUNNER_ARCH']}-"


def _month() -> str:
    return time.strftime("%Y%m-", time.gmtime())


def _file_names(roots: list[str]) -> list[str]:
    found = (path for root in roots for path in Path(root).rglob("*") if path.is_file())
    return sorted(str(path) for path in found if not any(map(path.match, _PASSING)))
