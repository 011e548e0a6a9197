"""Runs an experiment's items: on each xdist worker, or in the one process of a serial run."""

import inspect
import json
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import pytest

from pytest_simgate.design.design import Verdict
from pytest_simgate.design.experiment import Experiment
from pytest_simgate.errors import DesignError, SetupError, SimgateError, missing_extra
from pytest_simgate.plugin import CHANNEL
from pytest_simgate.plugin.allure_bridge import allure_bridge
from pytest_simgate.plugin.assertions import Assertions
from pytest_simgate.plugin.attempt import ATTEMPT, Attempt, Brief
from pytest_simgate.plugin.controller import Controller
from pytest_simgate.plugin.inputs import FilesRead, opengl_in_use
from pytest_simgate.plugin.listening import listener_of
from pytest_simgate.plugin.plan import Plan, Step
from pytest_simgate.plugin.watchdog import Watchdog
from pytest_simgate.results.describe import explain_gate
from pytest_simgate.results.looks import is_lost
from pytest_simgate.results.record import Record
from pytest_simgate.results.run_folder import EPISODES
from pytest_simgate.results.table import Incomplete, Table
from pytest_simgate.stats.estimate import Check, Inconclusive

_LEAST_JUDGING_TIMEOUT_S = 1800  # a gate may draw charts, however short the episodes are


class Runner:
    def __init__(
        self,
        session: pytest.Session,
        plan: Plan,
        steps: dict[pytest.Function, Step],
        experiments: dict[str, Experiment],
    ) -> None:
        self._plan, self._steps = plan, steps
        self._experiments = experiments
        self._config = config = session.config
        self._table, self._files_read = Table(plan.designs), FilesRead(config)
        self._assertions = Assertions(item.obj for item in steps if steps[item].kind == "gate")
        self._listener = listener_of(config)
        self._opengl: str | None = None
        self._brief_for: Callable[[Step], Brief]
        if hasattr(config, "workerinput"):
            self._channel = config.workerinput[CHANNEL]
            self._briefs: dict[str, Brief] = {}
            self._channel.send(plan.dumps())
            self._brief_for, episodes = self._wait_for_brief, None
        else:
            ledger = Controller.start(config, plan).ledger
            self._brief_for, episodes = ledger.brief, ledger.store.folder.path / EPISODES
        self._watchdog = Watchdog(episodes)
        config.add_cleanup(self._watchdog.close)

    def _wait_for_brief(self, step: Step) -> Brief:
        """This wait is the barrier: a brief comes only once all that its step needs has ended."""
        while step.id not in self._briefs:
            for step_id, brief in self._channel.receive().items():
                self._briefs[step_id] = self._with_records_kept(brief)
        return self._briefs.pop(step.id)

    def _with_records_kept(self, brief: Brief) -> Brief:
        """Each record comes once, with whichever brief is sent first."""
        if sent := brief.pop("records", None):
            self._table.add(Record(**fields) for fields in json.loads(sent))
        return brief

    # Outermost, so that no plugin counts the wait toward its time-out.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Function) -> Generator[None, Any, Any]:
        if not (step := self._steps.get(item)):
            return (yield)
        attempt = Attempt(
            step, self._with_records_kept(self._brief_for(step)), self._plan, self._table
        )
        item.stash[ATTEMPT] = attempt
        try:
            with allure_bridge(item, attempt), self._watched(attempt):
                return (yield)
        finally:
            del item.stash[ATTEMPT]

    @contextmanager
    def _watched(self, attempt: Attempt) -> Iterator[None]:
        if "skip" in attempt.brief:
            yield
            return
        step = attempt.step
        timeout_s = self._experiments[step.experiment].timeout_s
        if timeout_s and not step.case:
            timeout_s = max(timeout_s, _LEAST_JUDGING_TIMEOUT_S)
        self._watchdog.watch(str(step.case or step.title), step.case, timeout_s)
        try:
            with self._listener.listening() if step.case else nullcontext():
                yield
        finally:
            self._watchdog.rest()

    def pytest_enter_pdb(self) -> None:
        self._watchdog.rest()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if (attempt := item.stash.get(ATTEMPT, None)) and "skip" in attempt.brief:
            raise pytest.skip.Exception(attempt.brief["skip"], _use_item_location=True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        __tracebackhide__ = True
        if not (attempt := pyfuncitem.stash.get(ATTEMPT, None)):
            return None
        if "fail" in attempt.brief:
            raise SimgateError(attempt.brief["fail"])
        if attempt.step.kind == "case":
            return None
        parameters = inspect.signature(pyfuncitem.obj).parameters
        given = {name: value for name, value in pyfuncitem.funcargs.items() if name in parameters}
        is_gate = attempt.step.kind == "gate"
        with self._assertions.required(pyfuncitem.obj) if is_gate else nullcontext():
            returned = pyfuncitem.obj(**given)
            if returned is not None and attempt.step.kind != "verdict":
                raise DesignError("a gate that returns its check asserts nothing: use `assert`")
            if attempt.results:
                _raise_what_was_not_heard(attempt.results.evidence.checks, is_gate=is_gate)
        if returned is not None:
            if not isinstance(returned, (str, Verdict)):
                raise DesignError("a verdict function returns a name, a simgate.Verdict or None")
            attempt.extra["verdict"] = [returned, ""] if isinstance(returned, str) else [*returned]
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """Raise what the case caught, or that it recorded nothing."""
        __tracebackhide__ = True
        yield
        attempt = item.stash.get(ATTEMPT, None)
        if attempt and attempt.recorder:
            if attempt.recorder.refusal:
                raise SimgateError(attempt.recorder.refusal)
            if not attempt.recorder.metrics and not attempt.recorder.arrays:
                raise SimgateError("this case recorded nothing: call record(name=value)")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if attempt := item.stash.get(ATTEMPT, None):
            attempt.duration_s += report.duration
            if not report.passed:
                self._note_setback(attempt, report, call)
            if call.when == "call" and attempt.step.case and not self._opengl:
                self._opengl = attempt.extra["opengl"] = opengl_in_use()
            if call.when == "teardown":
                if attempt.step.case:
                    self._watchdog.rest()  # before the record is written, so that it has only one
                    attempt.extra["inputs"] = self._files_read.new()
                    attempt.extra["called_a_server"] = self._listener.called_a_server
                report.simgate_outcome = attempt.outcome()
        return report

    def _note_setback(self, attempt: Attempt, report: Any, call: pytest.CallInfo[None]) -> None:
        error = call.excinfo.value if call.excinfo else None
        error = missing_extra(error) or error
        status, message = _classify(error, attempt.step, call.when)
        evidence = attempt.results and attempt.results.evidence
        if isinstance(error, Inconclusive) and evidence and is_lost(evidence, error.check):
            status = "failed"
            message = f"a change for the worse is shown, and this is out of reach: {error}"
            evidence.notes.append(
                "Failed: a change for the worse is shown, and the margin is out of reach."
            )
        attempt.setback = attempt.setback or (status, message)
        no_claim = attempt.step.kind == "verdict" and isinstance(error, Incomplete)
        if isinstance(error, SetupError) or no_claim:
            # The controller shows one error for all the workers, and no claim is no failure.
            attempt.extra["fatal"] = not no_claim
            report.outcome = "skipped"
            report.longrepr = (*report.location[:2], "no verdict" if no_claim else "not set up")
        if not report.failed or attempt.step.kind not in ("gate", "verdict"):
            return
        report.simgate_status = status
        measured = evidence and evidence.measured()
        lines = explain_gate(measured, self._plan.rerun, self._plan.designs) if measured else []
        if isinstance(error, Inconclusive) or "fail" in attempt.brief:
            report.longrepr = "\n".join([f"{status}: {message}", *lines])
        elif lines and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("what the gate measured", "\n".join(lines))


def _raise_what_was_not_heard(checks: list[Check], *, is_gate: bool) -> None:
    """An inconclusive check that was caught, or one that does not hold and was never read."""
    __tracebackhide__ = True
    for check in checks:
        if check.ended_gate:
            bool(check)
    for check in checks if is_gate else ():
        if not (check.consulted or check.waived or check.outcome == "holds"):
            raise DesignError(
                f"{check!r} was never asserted: put `assert` before it, or join it with | or &"
            )


def _classify(error: BaseException | None, step: Step, when: str) -> tuple[str, str]:
    """Only an assertion makes a gate `failed`. One that broke never reached a result."""
    named = "" if isinstance(error, (SimgateError, AssertionError)) else f"{type(error).__name__}: "
    message = f"{named}{error}"[:2000]
    if step.case:
        return "error", message or type(error).__name__
    if isinstance(error, Inconclusive):
        return "inconclusive", f"the data do not settle whether {error}"
    if when == "call" and (
        isinstance(error, AssertionError) or type(error) is pytest.fail.Exception
    ):
        return "failed", message
    return "incomplete", message
