"""One line of episodes.jsonl."""

import json
from dataclasses import dataclass, field
from typing import TypedDict

from pytest_simgate.design.design import Case

Metric = bool | int | float


class Attachment(TypedDict):
    name: str
    type: str  # the media type
    source: str  # within the run folder


@dataclass(frozen=True)
class Record:
    experiment: str
    seed: int
    arm: str
    tier: str
    status: str  # "ok" or "error"
    metrics: dict[str, Metric] = field(default_factory=dict)
    trace_sha256: str | None = None
    start_sha256: str | None = None  # of the state at reset alone
    error: str | None = None
    duration_s: float = 0.0
    attachments: list[Attachment] = field(default_factory=list)
    task: str | None = None

    @property
    def case(self) -> Case:
        return Case(self.experiment, self.seed, self.arm, self.tier)

    def line(self) -> str:
        fields = dict(vars(self))
        if self.task is None:
            del fields["task"]  # seals hash this line, and the first ones knew no such key
        return json.dumps(fields, allow_nan=False) + "\n"
