"""A suite that is skipped as it is imported leaves no item behind, so nothing else would notice."""

import os
from collections.abc import Generator

import pytest

from pytest_simgate.plugin import CONTROLLER, SKIPPED_SUITES


class SkippedSuites:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.files: dict[str, None] = {}

    @classmethod
    def of(cls, config: pytest.Config) -> "SkippedSuites":
        if not config.pluginmanager.has_plugin(SKIPPED_SUITES):
            config.pluginmanager.register(cls(config), SKIPPED_SUITES)
        return config.pluginmanager.getplugin(SKIPPED_SUITES)

    def consider(self, report: pytest.CollectReport) -> None:
        from pytest_simgate.plugin.left_out import declares_a_suite, test_files

        config = self._config
        for file in test_files(config, config.rootpath / report.fspath):
            if declares_a_suite(file):
                self.files[os.path.relpath(file, config.invocation_params.dir)] = None

    @property
    def said(self) -> str:
        files = ", ".join(self.files)
        return files and f"{files} was skipped, so nothing in it was judged"

    @property
    def _is_red(self) -> bool:
        return bool(self.files and self._config.option.simgate_require_gates)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        yield
        if self._is_red and not session.exitstatus and not self._config.option.collectonly:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.files and not self._config.pluginmanager.has_plugin(CONTROLLER):
            heading = "NOT GREEN" if self._is_red else "NOT JUDGED"
            terminalreporter.line(f"simgate: {heading}: {self.said}", red=self._is_red, bold=True)
