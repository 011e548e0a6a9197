"""What a collection amounts to, as plain data that a worker can send to the controller."""

import json
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from pytest_simgate.design.design import Case, Design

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
    exploratory: bool
    repeatable: bool  # false with a policy that is declared stochastic
    rerun: dict[str, Any]  # for `rerun_command`
    registrations: dict[str, Any]
    provenance: dict[str, Any]

    def dumps(self) -> str:
        designs = {name: asdict(design) for name, design in self.designs.items()}
        return json.dumps({**vars(self), "designs": designs})

    @classmethod
    def loads(cls, text: str) -> "Plan":
        fields = json.loads(text)
        fields["designs"] = {n: Design.from_json(d) for n, d in fields["designs"].items()}
        for key in ("steps", "deselected_gates"):
            steps = (Step(*step) for step in fields[key])
            fields[key] = [s._replace(case=Case(*s.case)) if s.case else s for s in steps]
        return cls(**fields)
