"""The wrist screen's terms, and the estimates that its gates and verdict share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_simgate import Estimate, Experiment, Results, Sample, Stage
from pytest_simgate.honesty.reference import Realism, StandIn
from pytest_simgate.honesty.scale import why_auroc_cannot_measure
from pytest_simgate.protocols import wording
from pytest_simgate.protocols.wrist_screen.arms import TREATMENTS, W0, W1, W3, FeedProtocol
from pytest_simgate.rollout.episode import Policy
from pytest_simgate.stats.ranks import SATURATED_AUROC

Band = tuple[str, float, float]  # a metric, and the range that its baseline mean must lie in


@dataclass(frozen=True)
class Rules:
    metric: str
    margin: float
    control_metrics: Sequence[str]
    sanity: Mapping[str, Band]
    still_tolerance: float | None
    arm_mask: bool | None

    @property
    def unit(self) -> str:
        return wording.unit_of(self.metric)


class Screen(FeedProtocol):
    oracles: Experiment
    honesty: Experiment | None = None
    subtle: Stage
    blur: Stage | None = None

    def __init__(
        self,
        *declaration: Any,
        rules: Rules,
        stand_in: StandIn | None,
        expert: Policy | None,
        **design: Any,
    ) -> None:
        super().__init__(*declaration, **design)
        self.rules, settings = rules, self.settings
        self.realism = Realism(
            settings.reference,
            stand_in,
            settings.encoder,
            lambda: (self.task, expert or self.policy(), self.wrist),
        )
        self.stand_in = self.realism.notice
        self.freeze(**vars(rules))

    def effect(self, results: Results, arm: str, policy: str, metric: str = "") -> Estimate:
        metric = metric or self.rules.metric
        treated, baseline = (results.sample(metric, arm=each, tier=policy) for each in (arm, W0))
        return treated.difference(baseline)

    def size(self, results: Results, arm: str, policy: str, metric: str = "") -> str:
        """An effect as a sentence, which the verdict then rests on. Any success rate leads."""
        metric = metric or self.rules.metric
        results.rests_on(effect := self.effect(results, arm, policy, metric))
        recorded = results.metrics(self.seeds[0], arm=W0, tier=policy)
        leading = "success" if "success" in recorded else metric
        levels = wording.against(*(results.sample(leading, arm=a, tier=policy) for a in (arm, W0)))
        who = policy if len(self.policies) > 1 else "the policy"
        what = f". Its {wording.words_for(metric)} changes by"
        what = ": a change of" if leading == metric else what
        change = wording.change(metric, effect)
        return f"With {TREATMENTS[arm]}, {who} {levels}{what} {change}."

    def is_negligible(self, effect: Estimate) -> bool:
        return effect.within(-self.rules.margin, self.rules.margin).holds

    def wrist_is_used(self, results: Results) -> bool:
        blackouts = [self.effect(results, W1, policy) for policy in self.policies]
        negligible = all(self.is_negligible(each) for each in blackouts)
        return results.any_excludes(blackouts, 0).holds and not negligible

    def can_blur(self, results: Results) -> bool:
        """Whether the wrist view shows an arm that the simulator can mask."""
        if W3 not in self.arms:
            return False
        seen = results.of(self.oracles).sample("arm_in_view", arm=W0, tier=self.policies[0])
        return self.rules.arm_mask or bool(seen.values.any())

    def scores(self, results: Results, arm: str, phase: str = "manipulation") -> Sample:
        assert self.honesty
        return results.of(self.honesty).sample(
            "distance", arm=arm, tier=phase, cluster_by="episode"
        )

    def auroc(self, results: Results, arm: str, phase: str = "manipulation") -> Estimate:
        return self.scores(results, arm, phase).auroc(self.scores(results, "real", phase))

    def why_by_distance(self, results: Results) -> str:
        """Why mean distance orders the feeds, or nothing if AUROC does."""
        aurocs = (self.auroc(results, arm).point for arm in (W0, "calibration"))
        return why_auroc_cannot_measure(*aurocs)

    def is_saturated(self, results: Results, arm: str) -> bool:
        """Whether this feed is so plainly fake that its AUROC has stopped measuring."""
        return self.auroc(results, arm).point >= SATURATED_AUROC
