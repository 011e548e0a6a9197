import json
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

# pytester unloads what an in-process run imported, and numpy cannot be imported twice.
import pytest_simgate.plugin.collection
import pytest_simgate.report.build
import pytest_simgate.results.recorder
import pytest_simgate.results.view

HEADER = "import os, random, time, pytest\nimport pytest_simgate as simgate\n"


@dataclass
class Run:
    result: pytest.RunResult
    folder: Path

    @property
    def exit(self):
        return int(self.result.ret)

    @property
    def output(self):
        return " ".join(f"{self.result.stdout} {self.result.stderr}".split())

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    @property
    def gates(self):
        return {gate["id"].split("::")[-1]: gate["status"] for gate in self.summary["gates"]}

    @property
    def records(self):
        lines = (self.folder / "episodes.jsonl").read_text().splitlines()
        return sorted(map(json.loads, lines), key=lambda r: [r[key] for key in list(r)[:4]])

    @property
    def facts(self):
        """All that must not depend on workers or timing."""
        records = [{**record, "duration_s": 0} for record in self.records]
        gates = [(g["id"], g["status"], g["estimates"]) for g in self.summary["gates"]]
        return records, gates, self.summary["verdicts"]


@pytest.fixture
def run(pytester, monkeypatch, tmp_path_factory):
    """run(source, *arguments): write a suite, unless source is None, and run it."""
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.delenv("VK_ICD_FILENAMES", raising=False)
    monkeypatch.setenv("SIMGATE_CACHE", str(tmp_path_factory.mktemp("cache")))  # no generator

    monkeypatch.setattr(pytest_simgate.report.build, "build_reports", lambda folder: "")

    def go(source, *arguments, folder=None, apart=False):
        if source is not None:
            pytester.makepyfile(test_suite=HEADER + textwrap.dedent(source))
        folder = folder or tmp_path_factory.mktemp("run") / "run"
        arguments = ("-q", f"--simgate-dir={folder}", *arguments)
        if apart or "-n" in arguments:
            return Run(pytester.runpytest_subprocess(*arguments, timeout=120), folder)
        return Run(pytester.runpytest_inprocess(*arguments), folder)

    return go
