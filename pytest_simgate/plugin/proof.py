"""A run is green only if it can be shown that every gate ran, judged something and held.

So this asks for each part of that proof, and has no list of ways to go wrong.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from pytest_simgate.plugin.ledger import CLEARED, Ledger
from pytest_simgate.results.describe import counted
from pytest_simgate.results.summary import CellEntry, GateEntry

_OPT_OUT = "--simgate-no-require-gates"


class Proof:
    """`require_gates` is None by default: an experiment that is taken up must then be judged whole.

    True asks that of every experiment, and False of none.
    """

    def __init__(
        self,
        ledger: Ledger,
        gates: list[GateEntry],
        cells: list[CellEntry],
        *,
        require_gates: bool | None,
        skipped_suites: str,
    ) -> None:
        self._ledger, self._plan, self._gates, self._cells = ledger, ledger.plan, gates, cells
        self._require_gates = require_gates
        absent = ", ".join(self._plan.absent_experiments)
        self._left_aside = [
            *filter(None, [skipped_suites]),
            *[f"the suite's registration also has {absent}, which did not run"] * bool(absent),
        ]

    @property
    def problems(self) -> list[str]:
        """Each reason why the run is not green. The exit status is 0 only when there is none."""
        problems = [*self._not_held(), *self._not_run()] or [*self._not_judged()]
        return problems + ["a side run can never stand in for a real one"] * self._plan.side_run

    @property
    def notices(self) -> list[str]:
        """What was left unjudged, where that is allowed."""
        if self.problems:
            return []
        notices = [f"PARTIAL: {each}." for each in self._left_aside]
        if not self._judged:
            notices.append("NOTHING WAS JUDGED: no gate read these episodes, so this is no pass.")
        ran = dict.fromkeys((cell.experiment, cell.arm) for cell in self._cells if cell.ok)
        unread = [f"{name}/{arm}" for name, arm in ran if arm not in self._judged.get(name, [arm])]
        if unread and not self._plan.exploratory:
            notices.append(f"NOT JUDGED: no gate or verdict read {', '.join(unread)}.")
        return notices

    def _not_held(self) -> Iterator[str]:
        ledger = self._ledger
        yield from filter(None, [ledger.abort_reason])
        for status in ("failed", "inconclusive", "incomplete"):
            if count := sum(gate.selected and gate.status == status for gate in self._gates):
                yield f"{counted(count, 'gate')} {status}"
        if errors := sum(cell.errors for cell in self._cells):
            yield f"{counted(errors, 'case')} errored"
        if unfinished := ledger.open_step_count:
            yield f"the run ended with {counted(unfinished, 'item')} still to go"

    def _not_run(self) -> Iterator[str]:
        owed = self._plan.designs if self._require_gates else self._taken_up
        if gates := [gate for gate in self._plan.deselected_gates if gate.experiment in owed]:
            yield f"{counted(len(gates), 'gate')} deselected or left out, such as {gates[0].id}"
        if self._require_gates:
            yield from self._left_aside
            if self._plan.exploratory:
                yield "the run is exploratory under --simgate-require-gates"

    def _not_judged(self) -> Iterator[str]:
        ledger = self._ledger
        for step in self._plan.steps:
            if step.kind in ("verdict", "condition"):
                outcome = ledger.outcomes[step.id]
                if outcome["status"] not in CLEARED and not outcome.get("excused"):
                    yield f"the {step.kind} of {step.stage} has no result: {outcome['message']}"
                    return
        if self._plan.exploratory or self._plan.side_run:
            return
        ran = {case.experiment for case in ledger.store.records}
        for name in self._taken_up:
            if gap := ledger.gap_in(name):
                yield f"{name} is not whole: {gap}"
            elif name in ran and name not in self._judged:
                yield (
                    f"nothing judged {name}: no gate read its episodes, and no verdict came of "
                    "them. Add one, or "
                    f"give {_OPT_OUT} to only collect them"
                )
        if (
            not self._judged
            and (self._require_gates or self._taken_up)
            and not ran & {*self._taken_up}
        ):
            yield "nothing was judged: no gate read any episode"

    @cached_property
    def _taken_up(self) -> list[str]:
        """The experiments that this run sets out to judge, and is not just rerunning cases of."""
        if self._require_gates is False or self._plan.side_run:
            return []
        designs, steps = self._plan.designs, self._plan.steps
        cases = Counter(step.experiment for step in steps if step.case)
        names = {step.experiment for step in steps if step.kind in ("gate", "verdict")}
        names |= {name for name, design in designs.items() if cases[name] == design.case_count}
        keys = (stage.key for name in names for stage in designs[name].stages)
        names |= {older.partition("/")[0] for key in keys for older in self._ledger.ancestry[key]}
        return [name for name in designs if name in names]

    @cached_property
    def _judged(self) -> dict[str, set[str]]:
        """By experiment, the arms that a gate read and passed, or a verdict was drawn from."""
        judged: dict[str, set[str]] = {}
        for step in self._plan.steps:
            outcome = self._ledger.outcomes.get(step.id, {})
            if outcome.get("status") == "passed" and (step.kind == "gate" or "verdict" in outcome):
                for experiment, arm in outcome.get("arms_read", ()):
                    judged.setdefault(experiment, set()).add(arm)
        return judged
