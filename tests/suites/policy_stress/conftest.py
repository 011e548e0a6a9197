import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def run_suite(tmp_path_factory, pytestconfig):
    """Run the real suite under a plugin that swaps its tasks; return its status and summary."""

    def run(plugin, *arguments):
        folder = tmp_path_factory.mktemp("stress") / "run"
        options = ["-q", "-p", plugin, "--simgate-no-require-gates", f"--simgate-dir={folder}"]
        finished = subprocess.run(
            [sys.executable, "-m", "pytest", *options, *arguments],
            cwd=pytestconfig.rootpath,
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
        )
        return finished.returncode, json.loads((folder / "summary.json").read_text())

    return run
