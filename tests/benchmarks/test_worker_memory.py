"""A worker's memory over a long run of real episodes, through the pytest command."""

import json
import subprocess
import sys

import pytest

SUITE = """
import resource
import pytest_simgate as simgate
from fixtures.so101.declared import CUBE_TO_MARK

pytest_plugins = ["fixtures.so101.pytest_fixtures"]
exp = simgate.Experiment("e", range(10_000, 12_000))

@exp.episodes
def test_episode(case, record, so101_policy):
    policy = so101_policy("P2_sim_adapted")
    record.episode(simgate.run_episode(CUBE_TO_MARK, policy, case.seed, max_ticks=30))
    record(peak_mb=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def test_worker_memory(publish, pytestconfig, tmp_path):
    pytest.importorskip("mani_skill")
    (tmp_path / "test_it.py").write_text(SUITE)
    options = ["-n1", "-q", "--simgate-dir=run", f"-opythonpath={pytestconfig.rootpath}"]
    options.append("--simgate-no-require-gates")
    subprocess.run([sys.executable, "-m", "pytest", *options], cwd=tmp_path, check=True)
    lines = (tmp_path / "run/episodes.jsonl").read_text().splitlines()
    early, last = (json.loads(lines[index])["metrics"]["peak_mb"] for index in (99, -1))
    publish("worker_memory", ours=last, baseline=early, unit="MB after 2,000 and 100 episodes")
