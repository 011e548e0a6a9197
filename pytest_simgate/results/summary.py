"""summary.json as types. Their fields, in this order, are the file's keys.

Released run folders must go on opening, so a field that is added needs a default.
"""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from pytest_simgate.design.design import Case, Design
from pytest_simgate.design.registration import Registration
from pytest_simgate.results.recipe import IntervalRecipe, Recipe, cell_name
from pytest_simgate.results.record import Attachment, Metric
from pytest_simgate.stats.estimate import Outcome

GateStatus = Literal["passed", "failed", "inconclusive", "incomplete", "skipped"]


@dataclass(frozen=True)
class CaseEntry:
    """A case, which the file has as an object where `Case` itself would be an array."""

    experiment: str
    seed: int
    arm: str
    tier: str

    @property
    def case(self) -> Case:
        return Case(self.experiment, self.seed, self.arm, self.tier)


@dataclass(frozen=True)
class CheckEntry:
    claim: str
    kind: str
    bounds: list[float | None]  # None is an open end
    outcome: Outcome
    seeds_to_settle: int | None


@dataclass(frozen=True)
class Mover:
    """A seed that contributed much to an estimate."""

    seed: int
    values: list[Metric]  # one for each column


@dataclass(frozen=True)
class EstimateEntry:
    label: str
    point: float | None  # None where undefined
    low: float | None  # None is an open end
    high: float | None
    p_value: float | None
    n: int
    confidence: float
    method: str
    caveat: str
    checks: list[CheckEntry]
    movers: list[Mover]
    recipe: IntervalRecipe
    is_decisive: bool = False  # whether the verdict or gate said that it rests on this


@dataclass(frozen=True)
class ExactCheckEntry:
    claim: str
    outcome: Outcome
    cases: list[CaseEntry]  # the first few that break it
    recipe: Recipe


@dataclass(frozen=True)
class Measured:
    """What a gate looked at, and what it asked to have shown."""

    estimates: list[EstimateEntry]
    exact_checks: list[ExactCheckEntry]
    films: list[CaseEntry]
    notes: list[str]


@dataclass(frozen=True)
class _Heading:
    id: str
    status: GateStatus
    selected: bool
    experiment: str
    stage: str
    description: str
    message: str
    duration_s: float


@dataclass(frozen=True)
class GateEntry(Measured, _Heading):  # the last base's fields come first
    """A gate, or a stage's condition."""

    attachments: list[Attachment]
    # The claims that did not hold, and that it read and passed anyway, as `a | b` may.
    passed_despite: list[str] | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class FindingEntry(GateEntry):
    """What a verdict function found."""

    verdict: str | None
    sentence: str


@dataclass(frozen=True)
class LookEntry:
    seeds: int
    stop: bool
    gates: dict[str, list[EstimateEntry]]  # by the gate's id


@dataclass(frozen=True)
class StageEntry:
    experiment: str
    name: str
    state: str  # "ran", "skipped" or "stopped"
    reason: str
    seeds_used: int
    condition: GateEntry | None
    looks: list[LookEntry]


@dataclass(frozen=True)
class CellEntry:
    experiment: str
    stage: str
    arm: str
    tier: str
    ok: int
    errors: int
    missing: int
    not_needed: int
    means: dict[str, float]

    @property
    def name(self) -> str:
        return cell_name(self.experiment, self.arm, self.tier)

    @property
    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("ok", "errors", "missing", "not_needed")}


@dataclass(frozen=True)
class Rerun:
    """What the command that reruns one case is made of."""

    case_ids: dict[str, str]  # by experiment: a case's pytest id, up to its label
    arguments: list[str]
    root: str = "."  # pytest's rootdir. Like the ids, it is relative to where pytest was started


class _OptionalProvenance(TypedDict, total=False):
    """Declare each further key here, since reading drops any that is not declared."""

    baseline: str
    candidate_code: dict[str, str]
    monitor_limits: str
    opengl: str
    changes_sha256: str


class Provenance(_OptionalProvenance):
    """What a run depended on. A dict, since two are compared key by key."""

    commit: str | None
    uncommitted_changes: bool
    versions: dict[str, str]
    cpu: str
    graphics_driver: str
    policies: dict[str, str]
    reference: str | None
    options: dict[str, bool | list[str]]
    code: dict[str, str]


@dataclass(frozen=True)
class Summary:
    """`summary.json`. It is written at the start with every gate incomplete, and again at the end.

    An estimate has `label`, `point`, `low`, `high`, `n`, `p_value`, its `method`, its `checks`, the
    seeds that moved it most, `is_decisive` if a verdict rests on it, and a `recipe` from which it
    can be computed again. An open end or undefined value is null.

    Attributes:
        format, exploratory, finished: 1; whether `--simgate-seeds` was given; whether every item
            ended.
        verdicts, findings: By experiment, each verdict's name, and its sentence and estimates.
        problems: Each reason why the run is not green. Empty when the exit status is 0.
        notices: What was reused, retried, moved or left unjudged.
        gates: Each has its node `id`, `status`, `message`, `estimates`, `exact_checks` and `notes`.
            `passed_despite` lists checks that did not hold and that it read, as in `a | b`.
        stages, cells: Each stage's state, seeds used and looks; each cell's counts and means.
        designs, registrations: The experiments as run, and the registration with its amendments. A
            design's `methods` is the edition of the statistics by which `verify` recomputes it.
        provenance: `commit`, a digest of any uncommitted changes, `versions`, `cpu`, the Vulkan
            device and driver as `graphics_driver`, `opengl` if MuJoCo drew with it, the options
            given, and a hash of each source file.
        rerun, started, duration_s: What the command that reruns a case is made of; when the run
            began, and its wall time.
    """

    format: int
    exploratory: bool
    verdicts: dict[str, str]
    problems: list[str]
    gates: list[GateEntry]
    findings: dict[str, FindingEntry]
    stages: list[StageEntry]
    cells: list[CellEntry]
    designs: dict[str, Design]
    registrations: dict[str, Registration | None]
    rerun: Rerun
    provenance: Provenance
    finished: bool
    started: str
    duration_s: float
    notices: list[str] = field(default_factory=list)
