"""Sets the episodes of a rerun beside their records, since pytest says "passed" of any that ran."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pytest_simgate.design.design import Case
from pytest_simgate.errors import SimgateError
from pytest_simgate.results.describe import is_checksum, metric_text
from pytest_simgate.results.record import Record
from pytest_simgate.results.run_folder import SUMMARY, RunFolder
from pytest_simgate.results.summary import Summary

MOST_CASES = 4
_NEIGHBOURS_READ = 20


def beside_their_records(
    folder: RunFolder, summary: Summary, records: Mapping[Case, Record], named: RunFolder | None
) -> Iterator[str]:
    """From the run that was named, or else the latest beside this one that judged these cases."""
    ran = [record for record in records.values() if record.status == "ok"]
    if not ran or (not named and (len(ran) > MOST_CASES or _judges(summary))):
        return
    earlier = named or next(_neighbours(folder, summary, ran[0].case), None)
    stored = {each.case: each for each in earlier.records()} if earlier else {}
    for record in ran[:MOST_CASES]:
        timings = summary.designs[record.experiment].timings
        yield from _compared(record, stored.get(record.case), timings)
    if len(ran) > MOST_CASES:
        yield f"{len(ran) - MOST_CASES} more episodes are in episodes.jsonl."
    if earlier:
        then = earlier.summary().provenance
        commit = then["commit"] != summary.provenance["commit"] and then["commit"]
        yield f"Recorded in {earlier.path}" + (f", at another commit: {commit}" if commit else "")
    yield 'Below, "passed" means that the episode ran, and not that the robot succeeded.'


def _judges(summary: Summary) -> bool:
    return bool(summary.findings) or any(gate.selected for gate in summary.gates)


def _neighbours(folder: RunFolder, summary: Summary, case: Case) -> Iterator[RunFolder]:
    paths = sorted(folder.path.parent.glob(f"*/{SUMMARY}"), key=_changed_s, reverse=True)
    for other in islice((RunFolder(path.parent) for path in paths), _NEIGHBOURS_READ):
        # A neighbour may be damaged, half written or no run at all.
        with suppress(SimgateError, OSError):
            theirs = other.summary()
            is_alike = _judges(theirs) and theirs.rerun.arguments == summary.rerun.arguments
            if is_alike and any(each.case == case for each in other.records()):
                yield other


def _changed_s(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0


def _compared(now: Record, then: Record | None, timings: list[str]) -> Iterator[str]:
    outcome = {True: "the robot succeeded", False: "the robot FAILED its task"}
    success = now.metrics.get("success")
    yield f"{now.case}: {outcome[success] if isinstance(success, bool) else 'the episode ran'}"
    differing = now.other_metrics(then, ignoring=timings) if then else []
    rows = [("metric", "now", "recorded" if then else "", "")]
    for name in now.metrics | (then.metrics if then else {}):
        texts = [
            metric_text(each.metrics[name]) if each and name in each.metrics else ""
            for each in (now, then)
        ]
        if name in differing or not is_checksum(name):
            rows.append((name, texts[0], texts[1], "differs" * (name in differing)))
    width = max(len(row[0]) for row in rows)
    yield from (f"  {a:<{width}}{b:>12}{c:>12}  {d}".rstrip() for a, b, c, d in rows)
    if not then:
        yield "  No record of it was found: name its run with --simgate-recorded."
    elif then.status != "ok":
        yield f"  When it was recorded it was an error: {' '.join(str(then.error).split())[:200]}"
    elif now.trace_sha256 or then.trace_sha256:
        is_same = now.trace_sha256 == then.trace_sha256
        yield f"  Its states and actions {'are' if is_same else 'are NOT'} the recorded ones."
