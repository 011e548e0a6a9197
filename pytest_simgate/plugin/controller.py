"""Keeps the ledger and the run folder, and has the last word on the exit status."""

from collections.abc import Generator
from datetime import datetime, timezone
from pathlib import Path
from time import monotonic
from typing import cast

import pytest

from pytest_simgate.errors import SimgateError
from pytest_simgate.plugin import CONTROLLER
from pytest_simgate.plugin.arguments import DIED
from pytest_simgate.plugin.baseline import Comparison
from pytest_simgate.plugin.ledger import Ledger
from pytest_simgate.plugin.plan import Plan
from pytest_simgate.plugin.recorded import beside_their_records
from pytest_simgate.plugin.settings import usage_errors
from pytest_simgate.plugin.skipped_suites import SkippedSuites
from pytest_simgate.plugin.store import Store, new_run_path
from pytest_simgate.plugin.summary import summarise
from pytest_simgate.plugin.terminal import Progress, write_ending
from pytest_simgate.results import provenance
from pytest_simgate.results.run_folder import RunFolder
from pytest_simgate.results.seal import seal
from pytest_simgate.results.summary import Provenance, Summary


class Controller:
    @classmethod
    def start(cls, config: pytest.Config, plan: Plan) -> "Controller":
        option, comparison = config.option, Comparison.current(config)
        root = Path(comparison.candidate_root) if comparison else config.rootpath
        with usage_errors():
            if option.simgate_dir:
                path = config.invocation_params.dir / option.simgate_dir
            elif option.simgate_resume:
                raise SimgateError("--simgate-resume needs --simgate-dir: the run to finish")
            else:
                path = new_run_path(root / "reports", plan)
            if recorded := _recorded(config):
                recorded.summary()  # refused now, and not after the episodes
            baseline = comparison.stored_run if comparison else None
            store = Store(
                path, plan, config.rootpath, resume=option.simgate_resume, baseline=baseline
            )
            controller = cls(config, Ledger(plan, store), root)
        config.pluginmanager.register(controller, CONTROLLER)
        return controller

    def __init__(self, config: pytest.Config, ledger: Ledger, root: Path) -> None:
        self.ledger = ledger
        self._config = config
        self._folder = ledger.store.folder
        self._steps = {step.id: step for step in ledger.plan.steps}
        self._progress = Progress(config, ledger)
        self._started = datetime.now(timezone.utc).isoformat(timespec="seconds"), monotonic()
        self._checkout = provenance.checkout(root)
        self._report_note = ""
        self._opengl: set[str] = set()
        # Written now with every gate incomplete, which is what a killed run leaves behind.
        self._summary = self._summarise(finished=False)
        self._folder.write_summary(self._summary)

    def _summarise(self, *, finished: bool) -> Summary:
        drawn_by = {"opengl": " + ".join(sorted(self._opengl))} if self._opengl else {}
        return summarise(
            self.ledger,
            require_gates=self._config.option.simgate_require_gates,
            skipped_suites=SkippedSuites.of(self._config).said,
            provenance=cast(Provenance, self._checkout | self.ledger.plan.provenance | drawn_by),
            finished=finished,
            started=self._started[0],
            duration_s=round(monotonic() - self._started[1], 1),
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not (step := self._steps.get(report.nodeid)):
            return
        outcome = vars(report).pop("simgate_outcome", None)  # not for other plugins to keep
        if report.when not in ("setup", "call", "teardown"):  # xdist's report of a dead worker
            status = "error" if step.case else "incomplete"
            outcome = {"status": status, "message": f"{DIED}: {report.longrepr}"}
        if outcome:
            self._opengl.update(filter(None, [outcome.get("opengl")]))
            try:
                self.ledger.end(step, outcome)
            except OSError as error:
                self.ledger.abort_reason = self._cannot_write(error)
            self._progress.advance(step)

    def _cannot_write(self, error: OSError) -> str:
        return (
            f"cannot write to {self._folder.path} ({error}): "
            "make room, then finish with --simgate-resume"
        )

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        status = getattr(report, "simgate_status", "failed")
        if report.failed and report.when == "call" and status != "failed":
            return "failed", "?" if status == "inconclusive" else "I", status.upper()
        if report.skipped and "not needed: " in str(report.longrepr):
            return "skipped", "", "SKIPPED"  # no letter, or an early stop fills the screen
        return None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        try:
            yield
            self._finish(green_so_far=not session.exitstatus)
        finally:
            self.ledger.store.release()
            # pytest can exit 0 after pytest.exit(returncode=0) or a worker's internal error.
            if self._summary.problems and not session.exitstatus:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _finish(self, *, green_so_far: bool) -> None:
        from pytest_simgate.report.alluredir import complete_alluredir
        from pytest_simgate.report.build import build_reports

        self._summary = self._summarise(finished=not self.ledger.open_step_count)
        if not green_so_far and not self._summary.problems:
            self._summary.problems.append("pytest failed outside the experiments")
        try:
            self._folder.write_summary(self._summary)
            where_to_look = "" if self.ledger.plan.side_run else build_reports(self._folder)
            self._report_note = f"Seal: {seal(self._folder)}\n{where_to_look}"
            if alluredir := self._config.getoption("allure_report_dir", None):
                complete_alluredir(self._folder, self._config.invocation_params.dir / alluredir)
        except OSError as error:
            self._summary.problems.append(self._cannot_write(error))

    # Outermost, so that the verdict is the last thing on the screen but pytest's own count.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, None, None]:
        yield
        records, named = self.ledger.store.records, _recorded(self._config)
        reruns = list(beside_their_records(self._folder, self._summary, records, named))
        write_ending(terminalreporter, self._summary, self._folder.path, self._report_note, reruns)


def _recorded(config: pytest.Config) -> RunFolder | None:
    given = config.option.simgate_recorded
    return RunFolder(config.invocation_params.dir / given) if given else None
