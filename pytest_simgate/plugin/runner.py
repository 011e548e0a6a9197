"""Runs an experiment's items: on each xdist worker, or in the one process of a serial run."""

import faulthandler
import inspect
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from pytest_simgate.design.design import Verdict
from pytest_simgate.design.experiment import Experiment
from pytest_simgate.errors import DesignError, SetupError, SimgateError, missing_extra
from pytest_simgate.plugin import CHANNEL
from pytest_simgate.plugin.allure_bridge import allure_bridge
from pytest_simgate.plugin.attempt import ATTEMPT, Attempt, Brief
from pytest_simgate.plugin.controller import Controller
from pytest_simgate.plugin.plan import Plan, Step
from pytest_simgate.plugin.settings import Settings
from pytest_simgate.results.describe import explain_gate
from pytest_simgate.results.table import Incomplete
from pytest_simgate.stats.estimate import Inconclusive


class Runner:
    def __init__(
        self,
        session: pytest.Session,
        plan: Plan,
        steps: dict[pytest.Function, Step],
        experiments: dict[str, Experiment],
        settings: Settings,
    ) -> None:
        self._plan, self._steps = plan, steps
        self._experiments, self._settings = experiments, settings
        self._config = config = session.config
        self._stderr = os.dup(2)  # taken now, while pytest is not capturing
        config.add_cleanup(lambda: os.close(self._stderr))
        self._brief_for: Callable[[Step], Brief]
        if hasattr(config, "workerinput"):
            self._channel = config.workerinput[CHANNEL]
            self._briefs: dict[str, Brief] = {}
            self._channel.send(plan.dumps())
            self._brief_for = self._wait_for_brief
        else:
            self._brief_for = Controller.start(config, plan).ledger.brief

    def _wait_for_brief(self, step: Step) -> Brief:
        """This wait is the barrier: a brief comes only once all that its step needs has ended."""
        while step.id not in self._briefs:
            self._briefs.update(self._channel.receive())
        return self._briefs.pop(step.id)

    # Outermost, so that no plugin counts the wait toward its time-out.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Function) -> Generator[None, Any, Any]:
        if not (step := self._steps.get(item)):
            return (yield)
        attempt = Attempt(step, self._brief_for(step), self._plan, self._settings.reasons)
        item.stash[ATTEMPT] = attempt
        try:
            with allure_bridge(item, attempt), self._deadline(step):
                return (yield)
        finally:
            del item.stash[ATTEMPT]

    @contextmanager
    def _deadline(self, step: Step) -> Iterator[None]:
        """A hang in native code ignores signals, so the process exits, which counts as a crash."""
        timeout_s = self._experiments[step.experiment].timeout_s
        if not timeout_s or not step.case or self._config.option.usepdb:
            yield
            return
        faulthandler.dump_traceback_later(timeout_s, exit=True, file=self._stderr)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()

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
        returned = pyfuncitem.obj(
            **{n: v for n, v in pyfuncitem.funcargs.items() if n in parameters}
        )
        if attempt.step.kind == "verdict" and returned is not None:
            if not isinstance(returned, (str, Verdict)):
                raise DesignError("a verdict function returns a name, a simgate.Verdict or None")
            attempt.extra["verdict"] = [returned, ""] if isinstance(returned, str) else [*returned]
        elif returned is not None:
            raise DesignError("a gate that returns its check asserts nothing: use `assert`")
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """Raise what the test caught or never asked for."""
        __tracebackhide__ = True
        yield
        attempt = item.stash.get(ATTEMPT, None)
        if attempt and attempt.recorder:
            if attempt.recorder.refusal:
                raise SimgateError(attempt.recorder.refusal)
            if not attempt.recorder.metrics and not attempt.recorder.arrays:
                raise SimgateError("this case recorded nothing: call record(name=value)")
        if attempt and attempt.results:
            checks = attempt.results.evidence.checks
            for check in checks:
                if check.ended_gate:
                    bool(check)
            unasked = attempt.step.kind == "gate" and not any(each.consulted for each in checks)
            if unasked and (red := [check for check in checks if not check.holds]):
                raise DesignError(f"{red[0]!r} was never asserted: put `assert` before it")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if attempt := item.stash.get(ATTEMPT, None):
            attempt.duration_s += report.duration
            if not report.passed:
                self._note_setback(attempt, report, call)
            if call.when == "teardown":
                report.simgate_outcome = attempt.outcome()
        return report

    def _note_setback(self, attempt: Attempt, report: Any, call: pytest.CallInfo[None]) -> None:
        error = call.excinfo.value if call.excinfo else None
        error = missing_extra(error) or error
        status, message = _classify(error, attempt.step, call.when)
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
        measured = attempt.results and attempt.results.evidence.measured()
        lines = explain_gate(measured, self._plan.rerun, self._plan.designs) if measured else []
        if status == "inconclusive" or "fail" in attempt.brief:
            report.longrepr = "\n".join([f"{status}: {message}", *lines])
        elif lines and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("what the gate measured", "\n".join(lines))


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
