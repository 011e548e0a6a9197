"""One line of episodes.jsonl."""

import json
import math
from collections import defaultdict
from collections.abc import Container, Iterable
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
    """A line of `episodes.jsonl`: one case that ran.

    Attributes:
        experiment, seed, arm, tier: The case.
        status, error: `ok`, or `error` with its message. An error has no metrics.
        metrics, task: What `record` was given, and the name of the episode's task if it had one.
        trace_sha256, start_sha256: Of the states and actions, and of the state at reset: each
            array's type, shape and bytes. Null without a trace. They are comparable on one machine
            type only.
        duration_s, attachments: Wall time, and files under `attachments/`.
    """

    experiment: str
    seed: int
    arm: str
    tier: str
    status: str
    metrics: dict[str, Metric] = field(default_factory=dict)
    trace_sha256: str | None = None
    start_sha256: str | None = None
    error: str | None = None
    duration_s: float = 0.0
    attachments: list[Attachment] = field(default_factory=list)
    task: str | None = None

    @property
    def case(self) -> Case:
        return Case(self.experiment, self.seed, self.arm, self.tier)

    def other_metrics(self, other: "Record", ignoring: Container[str] = ()) -> list[str]:
        """The names of those in which two runs of a case differ."""
        ours, theirs = self.metrics, other.metrics
        names = (name for name in ours | theirs if name not in ignoring)
        return [name for name in names if ours.get(name) != theirs.get(name)]

    def line(self) -> str:
        fields = dict(vars(self))
        if self.task is None:
            del fields["task"]  # seals hash this line, and the first ones knew no such key
        return json.dumps(fields, allow_nan=False) + "\n"


def metric_means(records: Iterable[Record]) -> dict[str, float]:
    values = defaultdict(list)
    for record in records:
        for metric, value in record.metrics.items():
            values[metric].append(value)
    return {metric: _mean(each) for metric, each in values.items()}


def _mean(values: list[Metric]) -> float:
    scale = 2.0 ** len(values).bit_length()  # exact, and keeps the sum from overflowing
    return math.fsum(value / scale for value in values) / len(values) * scale
