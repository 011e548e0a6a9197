import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def on_the_toy_world(pytester, pytestconfig, monkeypatch):
    """on_the_toy_world(suite, plant): the exit status and summary of that shipped suite."""
    root = pytestconfig.rootpath
    monkeypatch.setenv("SIMGATE_CACHE", str(pytester.path / "cache"))
    monkeypatch.setenv("PYTHONPATH", f"{Path(__file__).parent / 'planted'}:{root}")

    def run(suite, plant):
        unregistered = shutil.ignore_patterns("registration.json")  # its task is another
        shutil.copytree(root / "suites" / suite, pytester.path / suite, ignore=unregistered)
        monkeypatch.setenv("PLANT", plant)
        options = ["-ptoy_wrist_world", "--simgate-encoder=toy_wrist_world:encode"]
        result = pytester.runpytest_subprocess(suite, "-q", "--simgate-dir=run", *options)
        return result.ret, json.loads((pytester.path / "run/summary.json").read_text())

    return run
