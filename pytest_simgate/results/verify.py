"""Checks that a run's conclusions follow from its records. Nothing in the run is ever executed."""

import io
import math
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pytest_simgate.errors import SimgateError
from pytest_simgate.results import seal, traces
from pytest_simgate.results.evidence import Evidence, json_number
from pytest_simgate.results.record import Record, metric_means
from pytest_simgate.results.recorder import MAX_TRACE_BYTES
from pytest_simgate.results.run_folder import RunFolder
from pytest_simgate.results.sample import Sample
from pytest_simgate.results.summary import EstimateEntry, ExactCheckEntry, GateEntry, Summary
from pytest_simgate.results.table import Table
from pytest_simgate.stats.estimate import judge

EXACT_OPERATIONS = ("identical_to", "all", "none")
_DAMAGE = (
    SimgateError,
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    StopIteration,
    EOFError,
    MemoryError,
    zipfile.BadZipFile,
    zlib.error,
)


class Verification:
    """`problems` is empty only for a run that is whole and consistent."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self.checked: Counter[str] = Counter()
        self.problems = seal.links(run)
        if self.problems:
            return
        run.check_format()
        self.problems = seal.changes(run)
        self._attempt("the run", self._audit)

    @property
    def metrics_judged(self) -> set[tuple[str, str]]:
        """Each with its experiment."""
        judged = list(_judged(self.summary))
        recipes = [each.recipe for _, _, checks in judged for each in checks]
        recipes += (each.recipe for _, estimates, _ in judged for each in estimates)
        return {(each.experiment, each.metric) for recipe in recipes for each in recipe.columns}

    def _attempt(self, what: str, check: Callable[..., Iterator[str]], *subject: Any) -> None:
        """A file that has been tampered with can be wrong in any way, and that is a finding."""
        try:
            self.problems.extend(check(*subject))
        except _DAMAGE as error:
            cause = error if isinstance(error, SimgateError) else repr(error)
            self.problems.append(f"{what} cannot be checked: {cause}")

    def _audit(self) -> Iterator[str]:
        self.summary = self._run.summary()
        self.records = list(self._run.records())
        self._table = Table(self.summary.designs, self.records)
        yield from self._records()
        yield from self._cells()
        yield from self._conclusions()
        for owner, estimates, exact_checks in _judged(self.summary):
            for estimate in estimates:
                what = f"estimate {estimate.label!r} of {owner}"
                self._attempt(what, self._estimate, what, estimate)
            for check in exact_checks:
                what = f"check {check.claim!r} of {owner}"
                self._attempt(what, self._exact_check, what, check)

    def _records(self) -> Iterator[str]:
        designs = self.summary.designs.values()
        declared = {case for d in designs for stage in d.stages for case in d.cases(stage)}
        for case, count in Counter(record.case for record in self.records).items():
            if count > 1 or case not in declared:
                yield f"record {case} " + ("appears twice" if count > 1 else "is not in the design")
        stored = set(self._run.path.glob("traces/**/*.npz"))
        for record in self.records:
            self.checked["records"] += 1
            if record.trace_sha256 and self._run.trace_path(record) not in stored:
                yield f"the trace of {record.case} is missing"
            elif record.trace_sha256:
                self._attempt(f"the trace of {record.case}", self._trace, record)
        claimed = {self._run.trace_path(record) for record in self.records if record.trace_sha256}
        for path in sorted(stored - claimed):
            yield f"{path.relative_to(self._run.path)} is a trace that no record claims"

    def _trace(self, record: Record) -> Iterator[str]:
        self.checked["traces"] += 1
        packed = self._run.trace_path(record).read_bytes()
        with zipfile.ZipFile(io.BytesIO(packed)) as arrays:
            if sum(member.file_size for member in arrays.infolist()) > 2 * MAX_TRACE_BYTES:
                raise SimgateError("it is larger than any trace that a run records")
        trace = traces.unpack(packed)
        hashes = traces.trace_sha256(trace), traces.start_sha256(trace)
        if hashes != (record.trace_sha256, record.start_sha256):
            yield f"the trace of {record.case} does not match the hash in its record"

    def _cells(self) -> Iterator[str]:
        by_cell: dict[tuple[str, str, str], list[Record]] = {}
        for record in self.records:
            by_cell.setdefault((record.experiment, record.arm, record.tier), []).append(record)
        for cell in self.summary.cells:
            key = cell.experiment, cell.arm, cell.tier
            records = by_cell.get(key, [])
            counted = [record for record in records if record.status == "ok"]
            found: dict[str, Any] = {"ok": len(counted), "errors": len(records) - len(counted)}
            found |= {f"mean {metric}": mean for metric, mean in metric_means(counted).items()}
            stated = {f"mean {metric}": mean for metric, mean in cell.means.items()}
            stated |= {"ok": cell.ok, "errors": cell.errors}
            yield from _mismatches(f"cell {'/'.join(key)}", stated, found)

    def _conclusions(self) -> Iterator[str]:
        summary = self.summary
        issued = {name: f.verdict for name, f in summary.findings.items() if f.verdict}
        if summary.verdicts != ({} if summary.exploratory else issued):
            yield f"the verdicts {summary.verdicts} are not those that the run issued"
        for gate in summary.gates:
            if gate.status == "passed" and gate.message:
                yield f"{gate.id} is marked passed, but ended with: {gate.message}"
            if gate.status == "passed":
                yield from self._passed(gate)
            cleared = not gate.selected or gate.status in ("passed", "skipped")
            if not cleared and not summary.problems:
                yield f"the run is marked green, but {gate.id} is {gate.status}"

    def _passed(self, gate: GateEntry) -> Iterator[str]:
        """Release 0.1.0 did not store which of a gate's checks it could pass without."""
        if gate.passed_despite is None and self.summary.designs[gate.experiment].methods == 1:
            return
        checks = [check for each in gate.estimates for check in each.checks]
        for claim, outcome in [
            *((check.claim, check.outcome) for check in checks),
            *((check.claim, check.outcome) for check in gate.exact_checks),
        ]:
            if outcome != "holds" and claim not in (gate.passed_despite or ()):
                yield f"{gate.id} is marked passed, but its check {claim!r}: {outcome}"

    def _estimate(self, what: str, stated: EstimateEntry) -> Iterator[str]:
        self.checked["estimates"] += 1
        # Made afresh, as the gate did, so that a look's confidence is derived and not trusted.
        estimate = Evidence(self._table).estimate(
            stated.recipe.operation, stated.recipe.columns, stated.label, stated.confidence
        )
        numbers = ("point", "low", "high", "n", "p_value")
        found: dict[str, Any] = {name: json_number(getattr(estimate, name)) for name in numbers}
        found["caveat"] = estimate.caveat
        yield from _mismatches(what, {name: getattr(stated, name) for name in found}, found)
        for check in stated.checks:
            # JSON's null is an open end, unless a check was written that could never hold.
            open_ends = {"at_least": [-math.inf], "within": [-math.inf, math.inf]}
            ends = zip(check.bounds, open_ends.get(check.kind, [math.inf]), strict=True)
            bounds = tuple(end if bound is None else bound for bound, end in ends)
            outcome = {"outcome": judge(check.kind, bounds, estimate)}
            yield from _mismatches(repr(check.claim), {"outcome": check.outcome}, outcome)

    def _exact_check(self, what: str, stated: ExactCheckEntry) -> Iterator[str]:
        self.checked["exact checks"] += 1
        evidence, recipe = Evidence(self._table), stated.recipe
        first, *others = (Sample(column, evidence) for column in recipe.columns)
        if recipe.operation not in EXACT_OPERATIONS:
            raise SimgateError(f"unknown operation {recipe.operation!r}")
        outcome = getattr(first, recipe.operation)(*others).outcome
        yield from _mismatches(what, {"outcome": stated.outcome}, {"outcome": outcome})


def _judged(summary: Summary) -> Iterator[tuple[str, list[EstimateEntry], list[ExactCheckEntry]]]:
    """Everything that drew a conclusion: gates, verdicts, conditions and looks."""
    conditions = [stage.condition for stage in summary.stages if stage.condition]
    for entry in (*summary.gates, *summary.findings.values(), *conditions):
        yield entry.id, entry.estimates, entry.exact_checks
    for look in (look for stage in summary.stages for look in stage.looks):
        for gate, estimates in look.gates.items():
            yield f"{gate} at {look.seeds} seeds", estimates, []


def _mismatches(what: str, stated: Mapping[str, Any], found: Mapping[str, Any]) -> Iterator[str]:
    differing = [
        f"{name} is {stated.get(name)!r} where the records give {found.get(name)!r}"
        for name in sorted({*stated, *found})
        if not _same(stated.get(name), found.get(name))
    ]
    if differing:
        yield f"{what}: {'; '.join(differing)}"


def _same(stated: Any, found: Any) -> bool:
    """Sums differ in their last bits between machines."""
    if isinstance(stated, (int, float)) and isinstance(found, (int, float)):
        return math.isclose(stated, found, rel_tol=1e-9, abs_tol=1e-12)
    return bool(stated == found)
