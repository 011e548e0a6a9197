"""Several policies on several tasks: each policy is an arm, and each task a tier."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from pytest_simgate import Case, Estimate, Recorder, Results, Sequential, Task, run_episode
from pytest_simgate.errors import DesignError
from pytest_simgate.protocols.base import GivenPolicy, TaskProtocol
from pytest_simgate.results.describe import amount_text
from pytest_simgate.results.tiers import ByTier
from pytest_simgate.stats.base import Bounds
from pytest_simgate.stats.strata import SUCCESS_BOUNDS

Tasks = Task | Iterable[Task]
SUCCESS = "success"
MOST_LOOKS = 200


class Contest(TaskProtocol):
    def __init__(
        self,
        name: str,
        seeds: Iterable[int],
        tasks: Tasks,
        policies: Mapping[str, GivenPolicy],
        *,
        metric: str,
        bounds: Bounds | None,
        **design: Any,
    ) -> None:
        self.tasks = _by_name(name, tasks)
        if bounds is None and metric != SUCCESS:
            raise DesignError(
                f"give the lowest and highest that {metric} can be, as bounds=(0, 20): without "
                "them no early decision holds"
            )
        super().__init__(
            name,
            seeds,
            next(iter(self.tasks.values())),
            policies,
            arms=list(policies),
            tiers=self.tasks,
            bounds={metric: bounds} if bounds else {},
            film=lambda case, trace: self.tasks[case.tier].film(case, trace),
            **design,
        )
        self.metric, (self.floor, self.ceiling) = metric, self.bounds.get(metric, SUCCESS_BOUNDS)
        self.imports = [task.env for task in self.tasks.values() if isinstance(task.env, str)]
        self.scorers = [each for task in self.tasks.values() for each in task.scorers]
        self.freeze(task=self.tasks, metric=metric)
        self.tasks = {name: self.suited(task) for name, task in self.tasks.items()}
        self.episodes(self.test(test_episode))

    def look(
        self,
        *,
        first_pairs: int,
        first_seeds: int,
        every_pairs: int,
        every_seeds: int,
        horizon_pairs: float | None = None,
    ) -> None:
        """Space the looks by pairs over all the tasks, but give each task at least some seeds."""
        count = len(self.tasks)
        self.sequential = Sequential(
            first_look=max(math.ceil(first_pairs / count), first_seeds),
            look_every=max(
                math.ceil(every_pairs / count), every_seeds, len(self.seeds) // MOST_LOOKS
            ),
            stop_at_first_failure=True,
            by_cell=True,
            horizon=math.ceil(horizon_pairs / count) if horizon_pairs else None,
        )

    def margin_of(self, name: str, given: float | None, default_share: float) -> float:
        span = self.ceiling - self.floor
        if given is not None and not (isinstance(given, int | float) and 0 < given < span):
            raise DesignError(
                f"{name} is a loss of {self.metric} that does not matter, so it lies above 0 and "
                f"below {span:g}, such as {default_share * span:g}; got {given!r}"
            )
        return default_share * span if given is None else given

    def scores(self, results: Results, policy: str) -> ByTier:
        return results.by_tier(self.metric, arm=policy)

    def shown(self, estimate: Estimate, sign: str = "") -> str:
        return amount_text(estimate, is_rate=self.metric == SUCCESS, sign=sign)

    @property
    def where(self) -> str:
        return f"over {len(self.tasks)} tasks" if len(self.tasks) > 1 else f"on {self.task.name}"


def _by_name(protocol: str, tasks: Tasks) -> dict[str, Task]:
    listed = [tasks] if isinstance(tasks, Task) else list(tasks)
    if not listed or not all(isinstance(each, Task) for each in listed):
        raise DesignError(f"{protocol} takes a list of one or more simgate.Task")
    for name, count in Counter(each.name for each in listed).items():
        if count > 1:
            raise DesignError(f"{count} tasks are called {name}: give each a Task(name=...)")
    return {each.name: each for each in listed}


def test_episode(contest: Contest, case: Case, record: Recorder) -> None:
    episode = run_episode(contest.tasks[case.tier], contest.policy(case.arm), case.seed)
    record.episode(contest.require(episode, [contest.metric]))
