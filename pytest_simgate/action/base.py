"""Finds the commit that the checkout is to be compared with, and brings it into the clone."""

import base64
import os
import subprocess

from pytest_simgate.action.job import Job
from pytest_simgate.errors import SimgateError

_DEEPENINGS = (1, 16, 256, 4096)  # a rebase queue puts in a commit for each that was queued
_PLAIN_CHECKOUT = "leave `ref` out of actions/checkout"


def fetched(job: Job) -> str | None:
    """None on a branch other than the default, where nothing says what it would merge into."""
    if job.event_name == "pull_request_target":
        raise SimgateError(
            "pull_request_target would either test the base alone, or run a stranger's code with "
            "your secrets: use `on: pull_request`"
        )
    if job.event_name not in (
        "pull_request",
        "merge_group",
        "push",
        "schedule",
        "workflow_dispatch",
    ):
        raise SimgateError(
            f"the event {job.event_name} names no change to judge: use pull_request, merge_group, "
            "push, schedule or workflow_dispatch"
        )
    if not job.folder.is_dir() or _run(job, "rev-parse", "HEAD").returncode:
        raise SimgateError(
            f"{job.folder} is not in a git checkout: put actions/checkout before this action, on a "
            "machine that has git, and check `working-directory`"
        )
    head = _git(job, "rev-parse", "HEAD")
    if job.event_name == "pull_request":
        return _first_parent(job, head)
    if head != os.environ["GITHUB_SHA"]:
        raise SimgateError(
            f"the result would count for {os.environ['GITHUB_SHA'][:10]}, but {head[:10]} is "
            f"checked out: {_PLAIN_CHECKOUT}"
        )
    if job.event_name == "merge_group":
        return _queue_target(job, head)
    return head if job.is_on_default_branch else None


def _first_parent(job: Job, head: str) -> str:
    """The event's `base.sha` can be older than what GitHub merged into."""
    header = _git(job, "cat-file", "commit", head).partition("\n\n")[0]  # HEAD^ is cut if shallow
    parents = [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]
    if parents[1:] != [job.event["pull_request"]["head"]["sha"]]:
        raise SimgateError(
            f"{head[:10]} is checked out, which is not GitHub's merge of this pull request into "
            f"its base, so the base is unknown: {_PLAIN_CHECKOUT}"
        )
    if _run(job, "cat-file", "-e", parents[0]).returncode:
        _git(job, "fetch", "--no-tags", "--no-recurse-submodules", "--deepen=1", "origin", head)
    return parents[0]


def _queue_target(job: Job, head: str) -> str:
    """The tip of the branch that the queue merges into, so that the whole group is judged.

    The event's `base_sha` is the entry ahead in the queue. A queue may be set to merge a red entry
    along with a green one behind it, which would be green only for sharing the fault.
    """
    ref = job.event["merge_group"]["base_ref"]
    listed = _git(job, "ls-remote", "origin", ref).split()
    tip = dict(zip(listed[1::2], listed[::2], strict=True)).get(ref, head)
    for depth in (*_DEEPENINGS, None):
        if tip != head and not _run(job, "merge-base", "--is-ancestor", tip, head).returncode:
            return tip
        if depth and _git(job, "rev-parse", "--is-shallow-repository") == "true":
            deepen = f"--deepen={depth}"
            _git(job, "fetch", "--no-tags", "--no-recurse-submodules", deepen, "origin", head)
    raise SimgateError(
        f"{ref} has moved since this merge group was made, so the group is merged or out of date: "
        "queue the pull request again if it is still open"
    )


def _git(job: Job, *arguments: str) -> str:
    done = _run(job, *arguments)
    if done.returncode:
        raise SimgateError(
            f"cannot get the base, since `git {arguments[0]}` failed ({done.stderr.strip()}): "
            "give the job the permission `contents: read`, and run it again"
        )
    return done.stdout.strip()


def _run(job: Job, *arguments: str) -> subprocess.CompletedProcess[str]:
    """With the job's token, which a checkout need not have left in the clone."""
    login = base64.b64encode(f"x-access-token:{os.environ['SIMGATE_ACTION_TOKEN']}".encode())
    header = f"http.{os.environ['GITHUB_SERVER_URL']}/.extraheader"
    settings = [
        (header, ""),  # drops any that the checkout left, since GitHub refuses two
        (header, f"AUTHORIZATION: basic {login.decode()}"),
    ]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    added = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(first + len(settings))}
    for index, (key, value) in enumerate(settings, first):
        added |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return subprocess.run(
        ["git", *arguments],
        cwd=job.folder,
        env=os.environ | added,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
