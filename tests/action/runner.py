"""Stands in for GitHub: a repository with its merge commits, and a runner for action.yml."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
TOKEN = "token-of-the-job"


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, capture_output=True, text=True
    )
    assert not done.returncode, done.stderr
    return done.stdout.strip()


@dataclass
class Event:
    name: str
    ref: str
    sha: str
    payload: dict


class Origin:
    def __init__(self, path):
        self.path = path

    def commit(self, branch, files, start="main"):
        is_new = not git(self.path, "branch", "--list", branch)
        git(self.path, "checkout", "-q", *(["-b", branch, start] if is_new else [branch]))
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        git(self.path, "add", "-A")
        git(self.path, "commit", "-q", "--allow-empty", "-m", f"Change {branch}")
        return self.sha(branch)

    def sha(self, ref):
        return git(self.path, "rev-parse", ref)

    def pull_request(self, branch):
        git(self.path, "checkout", "-q", "--detach", "main")
        git(self.path, "merge", "-q", "--no-ff", "-m", "Merge", branch)
        git(self.path, "update-ref", "refs/pull/7/merge", "HEAD")
        base = git(self.path, "merge-base", "main", branch)  # as when it was opened
        pull = {"number": 7, "head": {"sha": self.sha(branch)}, "base": {"sha": base}}
        return Event("pull_request", "refs/pull/7/merge", self.sha("HEAD"), {"pull_request": pull})

    def merge_group(self, branches, method):
        """The event for the last of these in the queue."""
        git(self.path, "checkout", "-q", "-B", "gh-readonly-queue/main/pr-7", "main")
        for branch in branches:
            ahead = self.sha("HEAD")
            if method == "rebase":
                git(self.path, "cherry-pick", f"main..{branch}")
            else:
                style = "--squash" if method == "squash" else "--no-ff"
                git(self.path, "merge", "-q", style, "--no-commit", branch)
                git(self.path, "commit", "-qm", f"Queue {branch}")
        group = {"base_ref": "refs/heads/main", "base_sha": ahead, "head_sha": self.sha("HEAD")}
        ref = "refs/heads/gh-readonly-queue/main/pr-7"
        return Event("merge_group", ref, self.sha("HEAD"), {"merge_group": group})

    def push(self, branch):
        return Event("push", f"refs/heads/{branch}", self.sha(branch), {})

    def check_out(self, sha, workspace):
        """As actions/checkout does by default."""
        workspace.mkdir()
        git(workspace, "init", "-q")
        git(workspace, "remote", "add", "origin", self.path.as_uri())
        git(workspace, "fetch", "-q", "--no-tags", "--depth=1", "origin", sha)
        git(workspace, "checkout", "-q", "--detach", sha)


@dataclass
class Ran:
    is_green: bool = True
    log: str = ""
    summary: str = ""
    steps: dict = field(default_factory=dict)
    used: list = field(default_factory=list)  # each other action that was called, with its inputs

    def output(self, step, name):
        return self.steps[step]["outputs"].get(name)

    def calls(self, action):
        return [given for name, given in self.used if name == action]


def run_action(event, workspace, temp, inputs, *, variables=(), stubs=()):
    """Runs the `run:` steps. Other actions, and steps in `stubs`, succeed with those outputs."""
    assert inputs.keys() <= ACTION["inputs"].keys()
    inputs = {name: each.get("default", "") for name, each in ACTION["inputs"].items()} | inputs
    ran, stubs, files = Ran(), dict(stubs), Path(tempfile.mkdtemp(dir=temp))
    context = {"inputs": inputs, "steps": ran.steps, "github": {"token": TOKEN}}
    (files / "event").write_text(
        json.dumps(event.payload | {"repository": {"default_branch": "main"}})
    )
    (files / "summary").touch()
    # A runner's Python has nothing installed.
    (files / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    (files / "python3").chmod(0o755)
    environment = {n: v for n, v in os.environ.items() if not n.startswith("PYTEST_")} | {
        "CI": "true",
        "PATH": f"{files}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_API_URL": "",
        "GITHUB_EVENT_NAME": event.name,
        "GITHUB_EVENT_PATH": str(files / "event"),
        "GITHUB_OUTPUT": str(files / "output"),
        "GITHUB_REF": event.ref,
        "GITHUB_REPOSITORY": "team/robot",
        "GITHUB_RUN_ID": "12",
        "GITHUB_SERVER_URL": "https://github.invalid",
        "GITHUB_SHA": event.sha,
        "GITHUB_STEP_SUMMARY": str(files / "summary"),
        "GITHUB_WORKSPACE": str(workspace),
        "RUNNER_ARCH": "X64",
        "RUNNER_OS": "Linux",
        "RUNNER_TEMP": str(temp),
        **dict(variables),
    }
    for index, step in enumerate(ACTION["runs"]["steps"]):
        name, condition = step.get("id", f"__{index}"), step.get("if", "")
        outcome, outputs = "success", stubs.get(name, {})
        terms = condition.split(" && ") if condition else []
        if not (ran.is_green or "always()" in terms) or not all(_holds(t, context) for t in terms):
            outcome, outputs = "skipped", {}
        elif "uses" in step:
            ran.used.append((step["uses"].partition("@")[0], _filled(step["with"], context)))
        elif name not in stubs:
            (files / "output").write_text("")
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=workspace,
                env=environment | _filled(step["env"], context),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            ran.log += done.stdout
            outcome = "failure" if done.returncode else "success"
            written = re.findall(
                r"(?ms)^([\w-]+)<<(\w+)\n(.*?)\n\2$", (files / "output").read_text()
            )
            outputs = {key: value for key, _, value in written}
        ran.steps[name] = {"outcome": outcome, "outputs": outputs}
        ran.is_green &= outcome != "failure" or step.get("continue-on-error", False)
    ran.summary = (files / "summary").read_text()
    return ran


def _holds(term, context):
    if term == "always()":
        return True
    name, operator, text = re.fullmatch(r"(\S+) ([!=]=) '(.*)'", term).groups()
    return (_value(name, context) == text) == (operator == "==")


def _filled(fields, context):
    return {
        name: re.sub(r"\$\{\{ (.+?) }}", lambda found: _value(found[1], context), str(text))
        for name, text in fields.items()
    }


def _value(expression, context):
    if whole := re.fullmatch(r"toJSON\((\w+)\)", expression):
        return json.dumps(context[whole[1]])
    first, *rest = expression.split(".")
    value = context[first]
    for name in rest:
        value = value.get(name, {})
    return value or ""
