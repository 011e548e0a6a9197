"""The renderer gate's terms, and the task as the base commit and as the working tree have it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pytest_simgate import Case, Experiment, Results, Sample
from pytest_simgate.honesty.reference import Realism, StandIn
from pytest_simgate.protocols.base import TaskProtocol
from pytest_simgate.protocols.cameras import require_cameras, wrist_among
from pytest_simgate.rollout.episode import Feed, Policy
from pytest_simgate.rollout.feeds import Blackout
from pytest_simgate.rollout.observation import Array
from pytest_simgate.rollout.replay import Trace
from pytest_simgate.sims.film import HANDED_FPS, film_handed
from pytest_simgate.sims.other_tree import TreeSimulator

BASE, CANDIDATE = SIDES = ("base", "candidate")
EVERY_CAMERA = "all"
TITLES = {BASE: "base commit", CANDIDATE: "this change"}

_DECLARED_TASK = "pytest_simgate.plugin.discovery:declared_task"


@dataclass(frozen=True)
class Rules:
    margins: Mapping[str, float]  # by metric. The first is the one that the control must move
    cameras: Sequence[str]
    wrist: str | None
    time_ratio: float


def black_arm(camera: str) -> str:
    return f"black_{camera.replace('/', '-')}"


class Gate(TaskProtocol):
    edition = 2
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
        super().__init__(*declaration, film=partial(self._film), titles=TITLES, **design)
        vars(self.film)["fps"] = HANDED_FPS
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
        settings, comparison = self.settings, self.settings.comparison
        assert comparison
        roots = Path(comparison.base_root), Path(comparison.candidate_root)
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

    def seen_by(self, arm: str) -> tuple[TreeSimulator, list[Feed]]:
        """The side that draws this arm's frames, and what is done to them on their way."""
        cameras, black = self.cameras, [c for c in self.rules.cameras if black_arm(c) == arm]
        feeds: list[Feed] = [Blackout(c) for c in (cameras if black == [EVERY_CAMERA] else black)]
        return self.sides.get(arm, self.sides[BASE]), feeds

    def _film(self, case: Case, trace: Trace) -> Iterator[tuple[int, Array]]:
        side, feeds = self.seen_by(case.arm)
        # Stepped, since a renderer's fault may lie in what a step does or leaves undone.
        return film_handed(side, case.seed, trace, feeds=feeds, must_step=True)
