"""What a suite declares: experiments, their stages, and the roles of its test functions."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from pytest_simgate.design.design import (
    DECLARED_FILM,
    FINAL_STAGE,
    METHODS,
    ONLY_LEVEL,
    Case,
    Design,
    Sequential,
    StageDesign,
)
from pytest_simgate.design.levels import (
    MAX_CASES,
    checked_bounds,
    checked_levels,
    checked_name,
    checked_seeds,
    checked_timeout_s,
    chosen_levels,
    format_seeds,
    shuffled,
)
from pytest_simgate.errors import DesignError, unknown

if TYPE_CHECKING:
    from pytest_simgate.design.protocol import Protocol

TestFunction = TypeVar("TestFunction", bound=Callable[..., Any])
ROLES_ATTRIBUTE = "simgate_roles"


@dataclass(eq=False)
class Role:
    kind: str  # "case", "gate" or "verdict"
    stage: "Stage"
    function: Callable[..., Any]
    givens: list[Any] = field(default_factory=list)  # one for each of its items, once collected

    @property
    def key(self) -> str:
        return f"{self.stage.key}::{self.function.__name__}"


@dataclass(eq=False)
class Stage:
    """A group of cases and gates. Make one with `Experiment.stage`."""

    experiment: "Experiment"
    name: str
    cells: list[tuple[str, str]]
    first_seeds: int | None = None
    after: Sequence["Stage | Experiment | str"] = ()
    when: Callable[[Any], object] | None = None
    roles: list[Role] = field(default_factory=list)

    @property
    def key(self) -> str:
        return f"{self.experiment.name}/{self.name}"

    def gate(self, function: TestFunction) -> TestFunction:
        """Run this test once the stage's cases are in. Later stages run only if it passes."""
        return self._assign("gate", function)

    def _assign(self, kind: str, function: TestFunction) -> TestFunction:
        roles: list[Role] = vars(function).setdefault(ROLES_ATTRIBUTE, [])
        if any(role.kind != kind or role.stage is self for role in roles):
            raise DesignError(f"{function.__name__} has two roles: give each its own function")
        if kind != "gate" and any(role.kind == kind for role in self.roles):
            what = "episodes" if kind == "case" else kind
            raise DesignError(f"{self.experiment.name} has two {what} functions: keep one")
        roles.append(Role(kind, self, function))
        self.roles.append(roles[-1])
        return function


class Experiment:
    """The same seeds under several arms and tiers, in at most 1,000,000 cases.

    Its decorators stack, so one function can serve several experiments: read `case.experiment` or
    `results.experiment`. Gates can be parametrized.

    Args:
        name, seeds: Experiments are never pooled. For a mean over tasks, make the tasks tiers.
        arms, tiers: What is compared, and the conditions it is compared under.
        after: Stages or experiments whose gates must pass first. `results.of(other)` reads them.
        reads: Experiments that must end first, whatever their gates say.
        follows: With `{"recover": "shadow"}`, each `recover` case waits for the `shadow` case at
            its seed and tier, on whichever worker, and reads it as the fixture `leader`. If the
            leader errors, so does the follower.
        sequential: A rule for stopping early. The seeds are then a cap.
        burned_seeds: Seeds used during development. Evaluating on one is refused.
        fixed_seeds: `--simgate-seeds` leaves the seeds alone, as when they index poses.
        budget_episodes: The design is refused, before it starts, if it has more cases.
        timeout_s: Wall time after which a case's process is ended as hung. Gates get at least 1800.
            None is no limit.
        question, limits, notices: For the reports: what is asked, what a verdict cannot say, and
            what a reader must know first.
        stand_in: A notice shown unless `--simgate-reference` is given.
        policies: Names that `--simgate-policy` may replace. The fixture `user_policy` gives the
            replacement.
        film: For videos: `task.film`, or another `film(case, trace)` or its `"module:name"`. It
            yields up to 2,000 uint8 frames of height × width × 3, equally spaced over the episode.
            They play at 10 a second, or at `film.fps`.
        baseline_arms: The arms that the base commit alone decides, under `--simgate-baseline`. The
            fixture `simgate_comparison` then gives both trees, for `TreeSimulator`.
        starts_differ: True if arms or tiers are meant to start from different states. Otherwise
            comparing two cells whose first states differ on any seed leaves the gate incomplete.
        timings: Metrics that are wall times, and so need not repeat when a case runs again.
        bounds: `{"progress_cm": (0, 20)}`: the lowest and highest that a metric can be. Its
            intervals then allow for rare outcomes, and a value outside is an error.
        titles: `{"W4": "realistic arm"}`: what the reports call an arm or tier.
        decides: `("It may merge", "It may not merge")`: the banner of a green run, and of a red
            one.
    """

    def __init__(
        self,
        name: str,
        seeds: Iterable[int],
        arms: Iterable[str] = (ONLY_LEVEL,),
        tiers: Iterable[str] = (ONLY_LEVEL,),
        *,
        after: "Sequence[Stage | Experiment]" = (),
        reads: "Sequence[Experiment]" = (),
        follows: Mapping[str, str] | None = None,
        sequential: Sequential | None = None,
        burned_seeds: Iterable[int] | None = None,
        fixed_seeds: bool = False,
        budget_episodes: int | None = None,
        timeout_s: float | None = 1800,
        question: str = "",
        limits: Iterable[str] = (),
        notices: Iterable[str] = (),
        stand_in: str = "",
        policies: Iterable[str] = (),
        film: str | Callable[..., Any] | None = None,
        baseline_arms: Iterable[str] | None = None,
        starts_differ: bool = False,
        timings: Iterable[str] = (),
        bounds: Mapping[str, tuple[float, float]] | None = None,
        titles: Mapping[str, str] | None = None,
        decides: tuple[str, str] | None = None,
    ) -> None:
        self.name = checked_name("experiment", name)
        self.seeds = checked_seeds(seeds)
        self.arms = checked_levels("arm", arms)
        self.tiers = checked_levels("tier", tiers)
        self.after = after
        self.reads = reads
        self.follows = dict(follows or {})
        self.sequential = sequential
        self.burned_seeds = [] if burned_seeds is None else checked_seeds(burned_seeds)
        self.fixed_seeds = fixed_seeds
        self.budget_episodes = budget_episodes
        self.timeout_s = checked_timeout_s(timeout_s)
        self.question = question
        self.limits = list(limits)
        self.notices = list(notices)
        self.stand_in = stand_in
        self.policies = list(policies)
        self.film = film
        self.baseline_arms = (
            [] if baseline_arms is None else chosen_levels("arm", baseline_arms, self.arms)
        )
        self.starts_differ = bool(starts_differ)
        self.timings = [timings] if isinstance(timings, str) else list(timings)
        self.bounds = checked_bounds(bounds or {})
        self.titles = {str(name): str(title) for name, title in (titles or {}).items()}
        self.decides = [str(each) for each in decides or ()]
        self.protocol: Protocol | None = None  # that brought it
        self.final_stage = Stage(self, FINAL_STAGE, [])
        self.stages = [self.final_stage]

        if isinstance(decides, str) or len(self.decides) not in (0, 2):
            raise DesignError(
                "decides is what a green run means and what a red one does, as in "
                "('The change may merge', 'The change may not merge')"
            )
        if overlap := sorted(set(self.seeds) & set(self.burned_seeds)):
            raise DesignError(
                f"{name} evaluates on burned seeds {format_seeds(overlap)}: choose unused seeds"
            )
        for follower, leader in self.follows.items():
            chosen_levels("arm", [follower, leader], self.arms)
            if leader in self.follows:
                raise DesignError(f"{follower} follows {leader}, a follower: name a leading arm")

    def episodes(self, function: TestFunction) -> TestFunction:
        """Run this test once per case. It takes the `case` and `record` fixtures."""
        return self.final_stage._assign("case", function)

    def gate(self, function: TestFunction) -> TestFunction:
        """Run this test once all the experiment's cases are in. It takes `results`."""
        return self.final_stage.gate(function)

    def verdict(self, function: TestFunction) -> TestFunction:
        """Run this test last. It returns a name, a `Verdict`, or None to make no claim.

        No verdict is issued in an exploratory run, or when a case errored, a gate was left out,
        none of the experiment's episodes ran or the function reads a stage that did not run.
        """
        return self.final_stage._assign("verdict", function)

    def stage(
        self,
        name: str,
        *,
        arms: Iterable[str] | None = None,
        tiers: Iterable[str] | None = None,
        first_seeds: int | None = None,
        after: "Sequence[Stage | Experiment | str]" = (),
        when: Callable[[Any], object] | None = None,
    ) -> Stage:
        """Declare a group of cases that can wait on earlier gates.

        A cell that no stage holds is not run. A stage's gate reads only its own stage and those
        before it, and `Experiment.gate` runs after them all.

        Args:
            name: Its name within the experiment.
            arms, tiers: The cells that it holds, by default all. With `arms=[]` it has only gates.
            first_seeds: How many of the seeds it takes, by default all.
            after: If a gate of these does not pass, this stage is stopped and its gates are
                incomplete.
            when: `when(results)`. If it is false, the stage and its gates are skipped, which is not
                a failure. If it is inconclusive or None, the stage is stopped. So return a check
                itself, since its `holds` is simply false when inconclusive.
        """
        if self.sequential:
            raise DesignError(
                f"{self.name} is sequential, so it is one stage: "
                "make the stage an experiment, and order the two with `after`"
            )
        if checked_name("stage", name) in (taken := [stage.name for stage in self.stages]):
            raise DesignError(f"stage name {name!r} is taken; stages so far: {', '.join(taken)}")
        if first_seeds is not None and not 1 <= first_seeds <= len(self.seeds):
            raise DesignError(f"first_seeds must be from 1 to {len(self.seeds)}, the seed count")
        if isinstance(after, (str, Stage, Experiment)):
            after = [after]
        stage_arms = [] if arms in ([], ()) else chosen_levels("arm", arms, self.arms)
        stage_tiers = chosen_levels("tier", tiers, self.tiers)
        cells = [(arm, tier) for tier in stage_tiers for arm in stage_arms]
        for other in self.stages:
            if shared := [" × ".join(cell) for cell in cells if cell in other.cells]:
                raise DesignError(f"{shared[0]} is in stages {other.name} and {name}: keep one")
        self.stages.insert(-1, Stage(self, name, cells, first_seeds, after, when))
        return self.stages[-2]

    @property
    def roles(self) -> list[Role]:
        return [role for stage in self.stages for role in stage.roles]

    def parents(self, stage: Stage) -> list[Stage]:
        """The stages whose gates must pass before `stage` runs."""
        named = {each.name: each for each in self.stages[:-1]}
        parents = []
        for parent in (*self.after, *stage.after):
            if isinstance(parent, str) and parent not in named:
                raise unknown("stage", parent, named)
            found = named[parent] if isinstance(parent, str) else parent
            parents += found.stages if isinstance(found, Experiment) else [found]
        return parents

    def design(self, other_seeds: list[int] | None = None) -> Design:
        """Freeze the declarations, refusing any that cannot run."""
        seeds = self.seeds if self.fixed_seeds else other_seeds or self.seeds
        every_cell = [(arm, tier) for tier in self.tiers for arm in self.arms]
        stages = [
            StageDesign(
                self.name,
                stage.name,
                stage.cells if len(self.stages) > 1 else every_cell,
                min(stage.first_seeds or len(seeds), len(seeds)),
                [parent.key for parent in self.parents(stage)],
                [read.final_stage.key for read in self.reads],
                conditional=stage.when is not None,
            )
            for stage in self.stages
        ]
        self._check(stages)
        return Design(
            self.name,
            shuffled(seeds) if self.sequential else seeds,  # or a look might see one task alone
            self.arms,
            self.tiers,
            stages,
            self.follows,
            self.sequential,
            self.burned_seeds,
            self.budget_episodes,
            self.question,
            self.limits,
            self.notices,
            DECLARED_FILM if callable(self.film) else self.film,
            self.baseline_arms,
            self.starts_differ,
            self.timings,
            self.bounds,
            METHODS,
            self.titles,
            self.decides,
        )

    def _check(self, stages: list[StageDesign]) -> None:
        cells = [cell for stage in stages for cell in stage.cells]
        for axis, (kind, levels) in enumerate((("arm", self.arms), ("tier", self.tiers))):
            if unused := [name for name in levels if name not in {cell[axis] for cell in cells}]:
                raise DesignError(f"{kind} {unused[0]!r} is in no stage: add it to one or drop it")
        labels = Counter(Case(self.name, 0, *cell).label.removesuffix("-seed0") for cell in cells)
        if clashes := [label for label, count in labels.items() if count > 1]:
            raise DesignError(f"two cells would both be called {clashes[0]}: rename an arm or tier")
        for stage in stages:
            for arm, tier in stage.cells:
                if arm in self.follows and (self.follows[arm], tier) not in stage.cells:
                    raise DesignError(f"{arm} follows {self.follows[arm]}: put both in one stage")
        case_count = sum(len(stage.cells) * stage.seed_count for stage in stages)
        budget = MAX_CASES if self.budget_episodes is None else min(self.budget_episodes, MAX_CASES)
        if case_count > budget:
            raise DesignError(
                f"{self.name} needs {case_count:,} episodes, over its budget of {budget:,}: use "
                f"fewer seeds or cells, or raise budget_episodes (at most {MAX_CASES:,})"
            )
