"""Keeps one comment for each suite on a pull request. It never changes the job's result."""

import json
import os
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from pytest_simgate.action.job import Job, annotate

_AUTHOR = "github-actions[bot]"  # of all that a job's token writes
_PAGE = 100
_TIMEOUT_S = 30


def keep(job: Job, text: str, *, only_if_there: bool = False) -> None:
    if job.event_name != "pull_request" or not job.is_on("comment"):
        return
    try:
        _write(job, text, only_if_there)
    except (OSError, HTTPException, ValueError) as error:
        if isinstance(error, HTTPError) and error.code in (403, 404):
            level, remedy = (
                "notice",
                "A fork's pull request may not write one. Others need `pull-requests: write`",
            )
        else:
            level, remedy = "warning", "Any that is there may be out of date"
        annotate(level, f"No comment was written ({error}). {remedy}. See the job's summary.")


def _write(job: Job, text: str, only_if_there: bool) -> None:
    pull, marker = job.event["pull_request"], f"<!-- {job.slug} -->\n"
    if _call("GET", f"pulls/{pull['number']}")["head"]["sha"] != pull["head"]["sha"]:
        annotate("notice", "The pull request has a newer commit, whose run writes the comment.")
    elif ours := _find(pull["number"], marker):
        _call("PATCH", f"issues/comments/{ours}", body=f"{marker}\n{text}")
    elif not only_if_there:
        _call("POST", f"issues/{pull['number']}/comments", body=f"{marker}\n{text}")


def _find(number: int, marker: str) -> int | None:
    for page in count(1):
        comments = _call("GET", f"issues/{number}/comments?per_page={_PAGE}&page={page}")
        for each in comments:
            author = (each["user"] or {}).get("login")
            if author == _AUTHOR and (each.get("body") or "").startswith(marker.strip()):
                return int(each["id"])
        if len(comments) < _PAGE:
            break
    return None


def _call(method: str, path: str, **fields: str) -> Any:
    request = Request(
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}",
        json.dumps(fields).encode() if fields else None,
        {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {os.environ['SIMGATE_ACTION_TOKEN']}",
            "Content-Type": "application/json",
        },
        method=method,
    )
    with urlopen(request, timeout=_TIMEOUT_S) as response:
        return json.load(response)
