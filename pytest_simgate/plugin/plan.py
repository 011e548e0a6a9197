"""What a collection amounts to, as plain data that a worker can send to the controller."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from pytest_simgate.design.design import Case, Design
from pytest_simgate.design.registration import Registration
from pytest_simgate.json_formats import json_text
from pytest_simgate.results.summary import Rerun

CONDITION_PHASE = 0


class Step(NamedTuple):
    """One pytest item of an experiment. It waits for the earlier phases of its stage."""

    id: str
    kind: str  # "condition", "case", "look", "gate" or "verdict"
    stage: str
    phase: int
    case: Case | None = None
    seed_count: int = 0  # of a look
    name: str = ""  # of a gate's function
    description: str = ""

    @property
    def experiment(self) -> str:
        return self.stage.partition("/")[0]

    @property
    def title(self) -> str:
        """Its id without the file."""
        return self.id.partition("::")[2]


def case_phase(look: int) -> int:
    return 2 * look + 1


def judging_phase(look: int) -> int:
    """Of the look at these cases. The gates take the place of the last look."""
    return case_phase(look) + 1


@dataclass(frozen=True)
class Plan:
    designs: dict[str, Design]
    steps: list[Step]  # in running order
    deselected_gates: list[Step]
    absent_experiments: list[str]  # registered with those that run, and not collected
    reasons: dict[str, str]
    inputs: dict[str, str]  # see inputs.py
    exploratory: bool
    repeatable: bool  # false with a policy that is declared stochastic
    rerun: Rerun
    registrations: dict[str, Registration | None]
    provenance: dict[
        str, Any
    ]  # all of `Provenance` but the checkout, which only the controller has
    side_run: bool  # measures and decides nothing: see side_run.py

    def dumps(self) -> str:
        return json_text(self)

    @classmethod
    def loads(cls, text: str) -> "Plan":
        fields = json.loads(text)
        fields["designs"] = {n: Design.from_json(d) for n, d in fields["designs"].items()}
        return msgspec.convert(fields, cls)
