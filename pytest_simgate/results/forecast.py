"""What a full run would cost and could show, projected from a pilot."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from statistics import median

import numpy as np

from pytest_simgate.design.design import Design, StageDesign
from pytest_simgate.errors import SimgateError
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.results.recipe import Column, IntervalRecipe
from pytest_simgate.results.record import Record
from pytest_simgate.results.run_folder import RunFolder
from pytest_simgate.results.summary import CheckEntry, EstimateEntry, GateEntry
from pytest_simgate.results.table import Table
from pytest_simgate.stats.estimate import Estimate
from pytest_simgate.stats.prospect import Prospect

PINNED_SHARE = 0.9
# The last is the check on a mean that asks for this extreme, and so needs no warning of it.
EXTREMES = ("min", "floor", "fall", "at_most"), ("max", "ceiling", "rise", "at_least")


class Forecast:
    """Repeats the pilot's episodes over the declared seeds, and applies the real methods."""

    def __init__(self, designs: Mapping[str, Design], pilot: RunFolder) -> None:
        summary = pilot.summary()
        self._designs, self._pilot_designs = designs, summary.designs
        self.gates = summary.gates
        self.records = list(pilot.records())
        if errored := [record for record in self.records if record.status != "ok"]:
            raise SimgateError(
                f"{len(errored)} of {len(self.records)} pilot episodes errored, so nothing can be "
                f"projected. Fix the suite first; {errored[0].case}: {errored[0].error}"
            )
        self._pilot = Table(self._pilot_designs, self.records)
        self._full = Table(designs, self._repeated())

    def stage_s(self, stage: StageDesign) -> float:
        """The typical case at full count, plus the pilot's one-off costs, such as loading."""
        total_s = 0.0
        for cell in stage.cells:
            key = (stage.experiment, *cell)
            times_s = [r.duration_s for r in self.records if (r.experiment, r.arm, r.tier) == key]
            if times_s:
                total_s += sum(times_s) + median(times_s) * (stage.seed_count - len(times_s))
        return total_s

    def outlook(self, gate: GateEntry, power: float) -> Iterator[str]:
        """For each check, the truth it needs, and its chance if the truth is what the pilot saw."""
        for piloted in (each for each in gate.estimates if each.checks):
            evidence = Evidence(self._full)
            estimate = evidence.estimate(
                piloted.recipe.operation,
                self._full_columns(piloted),
                piloted.label,
                piloted.confidence,
            )
            yield f"{estimate.label}: expect {estimate} at n={estimate.n}"
            if estimate.caveat or math.isinf(estimate.high - estimate.low):
                yield f"  cannot pass: {estimate.caveat or 'the interval is unbounded'}"
                continue
            prospect = self._prospect(*evidence.estimates[0])
            for check in piloted.checks:
                claim = check.claim.removeprefix(estimate.label).strip()
                yield f"  {claim}: {_described(prospect, estimate.point, check, power)}"
        if exact := len(gate.exact_checks):
            failing = sum(check.outcome != "holds" for check in gate.exact_checks)
            yield f"exact checks, which need no power: {exact - failing} of {exact} held"

    def warnings(self) -> list[str]:
        estimates = [each for gate in self.gates for each in gate.estimates if each.checks]
        found: list[str] = []
        for estimate in estimates:
            found += [*self._pinned(estimate), *self._weak_control(estimate, estimates)]
        return list(dict.fromkeys(found))

    def _prospect(self, estimate: Estimate, recipe: IntervalRecipe) -> Prospect:
        """Exact for successes, whose spread changes with the truth."""
        columns, confidence = recipe.columns, recipe.confidence
        if estimate.method == "Wilson":
            return Prospect.of_rate(estimate.n, confidence)
        if estimate.method == "Tango":
            sides = np.concatenate(list(map(self._full.values, columns))).reshape(2, -1)
            discordance = float(np.mean(np.not_equal(*sides)))
            return Prospect.of_pairs(estimate.n, discordance, confidence)
        return Prospect.like(estimate, confidence)

    def _repeated(self) -> Iterator[Record]:
        piloted = {record.case: record for record in self.records}
        for design in self._designs.values():
            pilot = self._pilot_designs[design.name]
            for stage, pilot_stage in zip(design.stages, pilot.stages, strict=True):
                seeds = itertools.cycle(pilot.seeds[: pilot_stage.seed_count])
                stand_in = dict(zip(design.seeds, seeds, strict=False))
                for case in design.cases(stage):
                    if record := piloted.get(case._replace(seed=stand_in[case.seed])):
                        yield replace(record, seed=case.seed, trace_sha256=None)  # no repeat

    def _full_columns(self, estimate: EstimateEntry) -> list[Column]:
        columns = []
        for column in estimate.recipe.columns:
            declared, piloted = (
                designs[column.experiment].stage_of(column.arm, column.tier).seed_count
                for designs in (self._designs, self._pilot_designs)
            )
            # Fewer seeds than the pilot had means that the gate asked for `first(n)`.
            columns.append(
                column
                if column.seed_count < piloted
                else replace(column, seed_count=declared, is_cut=False)
            )
        if estimate.recipe.operation in ("difference", "ratio"):
            paired = min(column.seed_count for column in columns)
            return [replace(column, seed_count=paired) for column in columns]
        return columns

    def _pinned(self, estimate: EstimateEntry) -> Iterator[str]:
        if estimate.recipe.operation not in ("mean", "difference", "ratio"):
            return
        baseline = estimate.recipe.columns[-1]
        values = self._pilot.values(baseline)
        is_mean = estimate.recipe.operation == "mean"
        wanted = {check.kind for check in estimate.checks} if is_mean else set()
        for end, name, direction, kind in EXTREMES:
            limit = end == "max" if values.dtype == bool else getattr(values, end)().item()
            if np.mean(values == limit) >= PINNED_SHARE and kind not in wanted:
                yield (
                    f"{name}: {baseline.metric} of {baseline.cell} was {limit} in "
                    f"{np.sum(values == limit)} of {len(values)} pilot episodes, so it has little "
                    f"room to {direction} and a null result says little"
                )
                return

    def _weak_control(self, estimate: EstimateEntry, others: list[EstimateEntry]) -> Iterator[str]:
        """A control is a difference that a gate requires to show."""
        if estimate.recipe.operation != "difference":
            return
        if not any(map(_demands_an_effect, estimate.checks)):
            return
        control = self._full_columns(estimate)[0]
        counts = [s.seed_count for s in self._designs[control.experiment].stages if s.cells]
        columns = (self._full_columns(each)[0] for each in others)
        counts += [column.seed_count for column in columns if column.metric == control.metric]
        if (most := max(counts)) > control.seed_count:
            yield (
                f"weak control: {control.cell} has {control.seed_count} seeds and a treatment has "
                f"{most}, so it can miss an effect that the treatment would show"
            )


def _demands_an_effect(check: CheckEntry) -> bool:
    kind, bound = check.kind, check.bounds[0] or 0
    return kind == "excludes" or {"at_least": bound >= 0, "at_most": bound <= 0}.get(kind, False)


def _described(prospect: Prospect, truth: float, check: CheckEntry, power: float) -> str:
    kind, bounds = check.kind, check.bounds
    least = -math.inf if kind == "at_most" or bounds[0] is None else bounds[0]
    most = math.inf if kind == "at_least" or bounds[-1] is None else bounds[-1]
    ends = (least, 1), (most, -1)
    chance = sum(1 if math.isinf(end[0]) else prospect.clears(truth, *end) for end in ends)
    start, stop = (prospect.truth_needed(*end, power) for end in ends)
    if kind == "excludes":
        effects = [abs(each - least) for each in (start, stop) if each is not None]
        needs = f"smallest detectable effect {min(effects):.3g}" if effects else "too few seeds"
    elif start is None or stop is None or start > stop:
        needs = "the margin is too narrow"
    else:
        span = {"at_least": f"above {start:.3g}", "at_most": f"below {stop:.3g}"}
        needs = f"needs a true value {span.get(kind, f'from {start:.3g} to {stop:.3g}')}"
    chance = chance if kind == "excludes" else max(0, chance - 1)
    return f"power {chance:.0%} if the pilot is typical; {needs} for {power:.0%} power"
