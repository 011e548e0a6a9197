"""The `results` fixture: what a gate, a stage's condition or a verdict may read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import and_, or_
from typing import Any

from pytest_simgate.design.design import Case, Design
from pytest_simgate.design.experiment import Experiment, Stage
from pytest_simgate.design.levels import chosen_levels, format_seeds
from pytest_simgate.errors import DesignError, hide_our_frames, unknown
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.results.family import Estimates, bonferroni, family_of, holm
from pytest_simgate.results.looks import is_lost
from pytest_simgate.results.recipe import Column
from pytest_simgate.results.record import Metric
from pytest_simgate.results.sample import Sample
from pytest_simgate.results.table import Incomplete
from pytest_simgate.results.tiers import ByTier
from pytest_simgate.stats.estimate import Check, Estimate
from pytest_simgate.stats.uncalled import methods_have_no_truth

__tracebackhide__ = hide_our_frames


@methods_have_no_truth
@dataclass(frozen=True, repr=False)
class Results:
    """The `results` fixture: what a gate, a stage's condition or a verdict may read.

    Only stages that are certain to have ended are visible, so timing cannot change a gate. An axis
    with one level may be left out of any call.

    Attributes:
        experiment, design: The experiment's name, and its seeds, arms, tiers and stages as run.
        cells: The (arm, tier) pairs of the stage being judged.
        failing_gates: The function names of the earlier gates that did not pass.
    """

    experiment: str
    cells: Sequence[tuple[str, str]]
    evidence: Evidence
    seed_counts: Mapping[str, int]  # by visible stage; 0 where the stage did not run
    failing_gates: Sequence[str]
    reason: str | None = None  # given with --simgate-reason for this gate
    gate_name: str = "GATE"  # as that option takes it
    # The seeds that each cell had when a sequential rule stopped it, by experiment, arm and tier.
    stopped_cells: Mapping[tuple[str, str, str], int] = field(default_factory=dict)

    @property
    def design(self) -> Design:
        return self.evidence.table.designs[self.experiment]

    def of(self, experiment: Experiment | str) -> "Results":
        """The results of an experiment that this one comes `after`."""
        name = experiment if isinstance(experiment, str) else experiment.name
        if not any(key.partition("/")[0] == name for key in self.seed_counts):
            raise DesignError(
                f"{self.experiment} cannot read {name}: list it in `after` or `reads`"
            )
        return replace(self, experiment=name)

    def sample(
        self,
        metric: str,
        *,
        arm: str | None = None,
        tier: str | None = None,
        cluster_by: str | None = None,
    ) -> Sample:
        """One metric of one cell. Seeds with equal `cluster_by` metrics are resampled together."""
        arm, tier = self._cell(arm, tier)
        count, design = self._seed_count(arm, tier), self.design
        is_cut = design.sequential is not None and count < len(design.seeds)
        column = Column(self.experiment, metric, arm, tier, count, cluster_by, is_cut)
        return Sample(column, self.evidence)

    def by_tier(
        self, metric: str, *, arm: str | None = None, tiers: Iterable[str] | None = None
    ) -> ByTier:
        """One metric of one arm in every tier, or in these, for a mean over tasks."""
        chosen = chosen_levels("tier", tiers, self.design.tiers)
        return ByTier({t: self.sample(metric, arm=arm, tier=t) for t in chosen}, self.evidence)

    def _seed_count(self, arm: str, tier: str) -> int:
        stage = self.design.stage_of(arm, tier)
        if stage.key not in self.seed_counts:
            raise DesignError(
                f"{arm} × {tier} is in stage {stage.name}, which may not have run yet: "
                "put this gate in that stage or in one after it"
            )
        if not self.seed_counts[stage.key]:
            raise Incomplete(f"{arm} × {tier} is in stage {stage.name}, which did not run")
        return self.stopped_cells.get((self.experiment, arm, tier), self.seed_counts[stage.key])

    def traces(self, *, arm: str | None = None, tier: str | None = None) -> Sample:
        """Hashes of each seed's states and actions, for `identical_to`."""
        return self.sample("trace_sha256", arm=arm, tier=tier)

    def starts(self, *, arm: str | None = None, tier: str | None = None) -> Sample:
        """Hashes of each seed's state at reset, for `identical_to`."""
        return self.sample("start_sha256", arm=arm, tier=tier)

    def dose_response(
        self,
        outcomes: Sequence[Sample],
        scores: Sequence[Sample],
        *,
        reference: Sample,
        target: Sample,
        target_reference: Sample,
    ) -> Estimate:
        """The change in outcome expected if the first arm's AUROC moved to that of `target`.

        `outcomes` and `scores` hold one sample per arm, the baseline first.
        """
        columns = [
            each.column for each in (*outcomes, *scores, target, reference, target_reference)
        ]
        label = f"{columns[0].metric}: payload of {columns[0].cell}"
        return self.evidence.estimate("dose_response", columns, label, confidence=0.95)

    def each_excludes(self, estimates: Estimates, value: float) -> list[Check]:
        """`excludes(value)` for each of a family of estimates, corrected with Holm's method."""
        return holm(self.evidence, estimates, value)

    def any_excludes(self, estimates: Estimates, value: float) -> Check:
        """Whether at least one of the family excludes `value`, corrected with Holm's method."""
        return reduce(or_, self.each_excludes(estimates, value))

    def all_at_least(self, estimates: Estimates, bound: float) -> Check:
        """Whether every one is at least `bound`. Demanding all needs no correction."""
        return reduce(and_, (each.at_least(bound) for each in family_of(self.evidence, estimates)))

    def all_at_most(self, estimates: Estimates, bound: float) -> Check:
        """Whether every one is at most `bound`."""
        return reduce(and_, (each.at_most(bound) for each in family_of(self.evidence, estimates)))

    def any_above(self, estimates: Estimates, value: float) -> Check:
        """Whether at least one is shown to exceed `value`, corrected for asking several."""
        return reduce(or_, (each.at_least(value) for each in bonferroni(self.evidence, estimates)))

    def any_below(self, estimates: Estimates, value: float) -> Check:
        """Whether at least one is shown to be under `value`, corrected for asking several."""
        return reduce(or_, (each.at_most(value) for each in bonferroni(self.evidence, estimates)))

    def rules_out(self, check: Check) -> bool:
        """Whether a gate that asserted this would be failed, and not merely inconclusive."""
        return check.fails or is_lost(self.evidence, check)

    def keep_running(self, arms: Iterable[str]) -> None:
        """Under `Sequential(by_cell=True)`: this gate needs more seeds of these arms alone."""
        self.evidence.wanted_arms = [self._cell(arm, self.design.tiers[0])[0] for arm in arms]

    def metrics(
        self, seed: int, *, arm: str | None = None, tier: str | None = None
    ) -> dict[str, Metric]:
        """All that one case recorded."""
        arm, tier = self._cell(arm, tier)
        if seed not in (seeds := self.design.seed_order(tier)[: self._seed_count(arm, tier)]):
            raise unknown("seed", seed, [format_seeds(seeds)])
        self.evidence.arms_read.add((self.experiment, arm))
        self.evidence.read_raw_values |= self.design.sequential is not None
        return self.evidence.table.metrics(Case(self.experiment, seed, arm, tier))

    def ran(self, stage: Stage) -> bool:
        """Whether that stage ran, and was not skipped or stopped."""
        return bool(self.seed_counts.get(stage.key))

    def failed(self, gate: Callable[..., Any]) -> bool:
        """Whether an earlier gate ended failed or inconclusive."""
        return gate.__name__ in self.failing_gates

    def film(self, seed: int, *, arm: str | None = None, tier: str | None = None) -> None:
        """Ask for a video of this case in the report."""
        self.evidence.films.append(Case(self.experiment, int(seed), *self._cell(arm, tier)))

    def rests_on(self, *estimates: Estimate) -> None:
        """Put these first in the report. A paired one gets a video of a seed that shows it."""
        self.evidence.decisive += family_of(self.evidence, estimates)

    def note(self, fact: str) -> None:
        """Show a measured fact beside this gate, in the terminal and the reports."""
        self.evidence.notes.append(str(fact))

    def pause(self, why: str) -> None:
        """Fail this gate, and so stop later stages, until `--simgate-reason` says why to go on."""
        __tracebackhide__ = True
        if not self.reason:
            raise AssertionError(
                f"paused: {why}. To go on, run again with --simgate-resume --simgate-dir DIR "
                f"--simgate-reason '{self.gate_name}=why this is acceptable'"
            )
        self.evidence.used_reason = True
        self.note(f"Paused: {why}. Reason recorded to go on: {self.reason}")

    def _cell(self, arm: str | None, tier: str | None) -> tuple[str, str]:
        return _level("arm", arm, self.design.arms), _level("tier", tier, self.design.tiers)


def _level(kind: str, name: str | None, valid: list[str]) -> str:
    if name is None and len(valid) > 1:
        raise DesignError(f"say which {kind} with {kind}=...; valid {kind}s: {', '.join(valid)}")
    if name is not None and name not in valid:
        raise unknown(kind, name, valid)
    return name or valid[0]
