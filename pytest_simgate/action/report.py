"""Words the outcome, for the step summary and the comment."""

import os
import re
from pathlib import Path

from pytest_simgate.action import comment
from pytest_simgate.action.job import Job


def publish(job: Job) -> None:
    text = _outcome(job)
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as file:
        file.write(text)
    comment.keep(job, text)


def under_way(job: Job) -> str:
    """Stands in for the last result, which would otherwise outlive a runner that is lost."""
    return f"⏳ {_code(job.name)} has no result yet for {_tested(job)}. {_log_link()}\n"


def _outcome(job: Job) -> str:
    is_green = job.steps.get("gate", {}).get("outcome") == "success"
    lead = f"{'✅' if is_green else '❌'} {_code(job.name)} is **{'not ' * (not is_green)}green**"
    lead += f" at {_tested(job)}"
    if (base := job.output("gate", "base")) and job.is_on_default_branch:
        lead += ", compared with itself to fill the caches"
    elif base:
        lead += f", compared with {base[:10]}"
    links = _log_link()
    if report := job.output("upload", "artifact-url"):
        links += f" · [Report]({report})"
    parts = [f"{lead}. {links}"]
    if not is_green:
        errors = (job.output(step, "error") for step in ("prepare", "install", "gate"))
        parts.append(_code(next(filter(None, errors), "It was stopped before it had a result.")))
    run = job.output("prepare", "run")
    if run and (summary := Path(run, "summary.md")).is_file():
        parts.append(summary.read_text(encoding="utf-8", errors="replace"))
    return "\n\n".join(parts) + "\n"


def _tested(job: Job) -> str:
    head = job.event.get("pull_request", {}).get("head", {})
    return str(head.get("sha") or os.environ["GITHUB_SHA"])[:10]


def _log_link() -> str:
    server, repository, run = (
        os.environ[f"GITHUB_{name}"] for name in ("SERVER_URL", "REPOSITORY", "RUN_ID")
    )
    return f"[Log]({server}/{repository}/actions/runs/{run})"


def _code(text: str) -> str:
    """Short enough to fit a comment beside summary.md, and neither markup nor a mention."""
    line = " ".join(text.split())[:1000]
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}"
