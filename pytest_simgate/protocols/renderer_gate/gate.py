"""The renderer gate's terms, and the task as the base commit and as the working tree have it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_simgate import Case, Experiment, Results, Sample
from pytest_simgate.honesty.reference import Realism, StandIn
from pytest_simgate.plugin.baseline import checked_out
from pytest_simgate.protocols.base import TaskProtocol
from pytest_simgate.protocols.cameras import require_cameras, wrist_among
from pytest_simgate.rollout.episode import Policy
from pytest_simgate.rollout.observation import Array
from pytest_simgate.rollout.replay import Trace
from pytest_simgate.sims.film import film
from pytest_simgate.sims.other_tree import TreeSimulator

BASE, CANDIDATE = SIDES = ("base", "candidate")
EVERY_CAMERA = "all"

_DECLARED_TASK = "pytest_simgate.plugin.discovery:declared_task"


@dataclass(frozen=True)
class Rules:
    margins: Mapping[str, float]  # by metric. The first is the one that the control must move
    cameras: Sequence[str]
    wrist: str | None
    time_ratio: float


class Gate(TaskProtocol):
    timing: Experiment
    honesty: Experiment | None = None

    def __init__(
        self,
        *declaration: Any,
        rules: Rules,
        stand_in: StandIn | None,
        expert: Policy | None,
        **design: Any,
    ) -> None:
        super().__init__(*declaration, film=self._film, **design)
        self.rules, self._expert, settings = rules, expert, self.settings
        self.realism = Realism(
            settings.reference,
            stand_in,
            settings.encoder,
            lambda: (self.sides[BASE], self.driver, self.wrist),
        )
        self.freeze(**vars(rules))

    @cached_property
    def sides(self) -> dict[str, TreeSimulator]:
        """Each in a process of its own, from its own tree's declaration of the task."""
        assert self.declared_in
        settings, roots = self.settings, self._roots()
        suite = self.declared_in.relative_to(settings.root).as_posix()
        options = [each for each in settings.arguments if not each.startswith("--simgate-baseline")]
        return {
            side: self.resources.enter_context(
                closing(
                    TreeSimulator(
                        root, _DECLARED_TASK, (suite, self.name, options), other_root=other
                    )
                )
            )
            for side, root, other in zip(SIDES, roots, roots[::-1], strict=True)
        }

    def _roots(self) -> tuple[Path, Path]:
        settings = self.settings
        if comparison := settings.comparison:
            return Path(comparison.base_root), Path(comparison.candidate_root)
        # Filming, once the run's own copy of the base is out of reach.
        assert settings.baseline
        root = settings.root.resolve()
        return self.resources.enter_context(checked_out(root, settings.baseline))[1], root

    @cached_property
    def cameras(self) -> list[str]:
        base = self.sides[BASE]
        base.reset(self.seeds[0])
        return list(base.observe().images)

    def require_cameras(self) -> None:
        named = [each for each in self.rules.cameras if each != EVERY_CAMERA]
        require_cameras(self.cameras, named, self.task.name)

    @cached_property
    def wrist(self) -> str:
        return wrist_among(self.cameras, self.rules.wrist, self.task.name)

    @property
    def driver(self) -> Policy:
        return self._expert or self.policy()

    def distances(self, results: Results, arm: str) -> Sample:
        assert self.honesty
        return results.of(self.honesty).sample("distance", arm=arm, cluster_by="episode")

    def _film(self, case: Case, trace: Trace) -> Iterator[Array]:
        return film(self.sides[case.arm], case.seed, trace)
