"""Eight workers on one simulated model, whose call sleeps for 50 ms at any batch size."""

import sys

import numpy as np

from tests.benchmarks.commands import records_in, timed
from tests.rollout.policies.conftest import Served

MODEL = """
import time
import numpy as np

def act(states):
    time.sleep(0.05)
    return np.sin(np.stack(states))

def load():
    return lambda observations: act([each.state for each in observations])
"""
SUITE = """
import time
import numpy as np
import pytest_simgate as simgate

exp = simgate.Experiment("batched", seeds=range(64), arms=["a"], policies=["mine"])

class Point:
    max_ticks = 20
    def reset(self, seed): self.x = [seed / 10] * 7
    def observe(self): return simgate.Observation(self.state())
    def step(self, action): self.x = action; return False
    def state(self): return np.array(self.x, float)

@exp.episodes
def test_episode(case, record, user_policy):
    policy, started_s = user_policy("mine"), time.time()
    record.episode(simgate.run_episode(Point(), policy, case.seed))
    record(started_s=started_s, ended_s=time.time())

@exp.gate
def test_episodes_ran(results):
    assert results.sample("ended_s", arm="a").mean().at_least(1)
"""


def test_batched_policy(publish, tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "test_suite.py").write_text(SUITE)
    exec(MODEL, model := {})
    server = Served("openpi", lambda sent: {"actions": model["act"]([sent["state"]])[0]})
    spent_s, whole_s, traces = {}, {}, {}
    for side, spec in {"ours": "model:load?batch=8", "baseline": server.url}.items():
        options = "-n8", f"--simgate-dir={side}", f"--simgate-policy=mine={spec}"
        whole_s[side] = timed(sys.executable, "-m", "pytest", "-q", *options, cwd=tmp_path)[1]
        records = records_in(tmp_path / side)
        times_s = [[each["metrics"][end] for end in ("started_s", "ended_s")] for each in records]
        spent_s[side], traces[side] = np.ptp(times_s), [each["trace_sha256"] for each in records]
    server.stop()
    assert traces["ours"] == traces["baseline"] and len(set(traces["ours"])) == 64
    unit = "wall s for 64 episodes of 20 calls; the model is simulated"
    publish("batched_policy", **spent_s, unit=unit, whole_command_s=whole_s)
