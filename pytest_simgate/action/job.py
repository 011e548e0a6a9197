"""What GitHub's runner tells a step, and how the step answers."""

import hashlib
import json
import os
import re
import secrets
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_simgate.errors import SimgateError


@dataclass(frozen=True)
class Job:
    inputs: dict[str, str]
    steps: dict[str, Any]  # the outcome and outputs of the action's earlier steps
    event_name: str
    event: dict[str, Any]

    @classmethod
    def from_environment(cls) -> "Job":
        return cls(
            json.loads(os.environ["SIMGATE_ACTION_INPUTS"]),
            json.loads(os.environ["SIMGATE_ACTION_STEPS"]),
            os.environ["GITHUB_EVENT_NAME"],
            json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()),
        )

    def is_on(self, name: str) -> bool:
        return self.choice(name, "true", "false") == "true"

    def choice(self, name: str, *valid: str) -> str:
        if (given := self.inputs[name].lower()) not in valid:
            raise SimgateError(f"`{name}` is {given!r}: set it to {' or '.join(valid)}")
        return given

    def output(self, step: str, name: str) -> str:
        return str(self.steps.get(step, {}).get("outputs", {}).get(name, ""))

    @property
    def folder(self) -> Path:
        """Where the user's commands run."""
        return Path(os.environ["GITHUB_WORKSPACE"], self.inputs["working-directory"])

    @property
    def name(self) -> str:
        suite = Path(self.inputs["working-directory"], self.inputs["suite"])
        return self.inputs["name"] or suite.as_posix()

    @property
    def slug(self) -> str:
        """The name, as it is safe in a path, a cache's key, an artifact's name and markup."""
        words = "-".join(re.findall("[A-Za-z0-9]+", self.name))[-60:].strip("-")
        return f"simgate-{words}-{hashlib.sha256(self.name.encode()).hexdigest()[:8]}"

    @property
    def scratch(self) -> Path:
        return Path(os.environ["RUNNER_TEMP"], self.slug)

    @property
    def runs(self) -> Path:
        return self.scratch / "runs"

    def new_run_folder(self) -> Path:
        """Never one that a cache restores. The names sort by age."""
        return self.runs / f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}"

    @property
    def is_on_default_branch(self) -> bool:
        branch = self.event.get("repository", {}).get("default_branch")
        return self.event_name == "schedule" or (
            self.event_name in ("push", "workflow_dispatch")
            and os.environ["GITHUB_REF"] == f"refs/heads/{branch}"
        )


def set_outputs(**outputs: str) -> None:
    end = secrets.token_hex(16)
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as file:
        file.writelines(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items())


def annotate(level: str, message: str) -> None:
    escaped = message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    print(f"::{level} title=simgate::{escaped}", flush=True)
