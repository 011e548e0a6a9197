"""A team's repository: a lamp, a suite that compares it with the base's, and one that does not."""

GATE = """my "gates"/it's $(touch planted) `x`/test_gate.py"""
LAMP = """
import numpy as np
from pytest_simgate.rollout.observation import Observation

BRIGHTNESS = 200

class Lamp:
    def reset(self, seed): self.x = float(seed)
    def state(self): return np.array([self.x])
    def step(self, action): return True
    def observe(self):
        return Observation(self.state(), {"eye": np.full((2, 2, 3), BRIGHTNESS, np.uint8)})
"""
DARK = {"lamp.py": LAMP.replace("200", "20")}
COMPARING = """
import pytest
import pytest_simgate as simgate
from pytest_simgate.sims.other_tree import TreeSimulator

exp = simgate.Experiment("e", range(12), arms=["base", "candidate"], baseline_arms=["base"])

@pytest.fixture(scope="session")
def sides(simgate_comparison):
    roots = {"base": simgate_comparison.base_root, "candidate": simgate_comparison.candidate_root}
    return {name: TreeSimulator(root, "lamp:Lamp") for name, root in roots.items()}

@exp.episodes
def test_episode(case, record, sides):
    sides[case.arm].reset(case.seed)
    record(success=bool(sides[case.arm].observe().images["eye"].mean() > 100))

@exp.gate
def test_no_darker(results):
    base, candidate = (results.sample("success", arm=arm) for arm in exp.arms)
    assert candidate.difference(base).at_least(-0.5)
"""
ALONE = """
import pytest_simgate as simgate

exp = simgate.Experiment("e", range(12))

@exp.episodes
def test_episode(case, record):
    record(success=True)

@exp.gate
def test_works(results):
    assert all(results.sample("success").values)
"""
FILES = {"lamp.py": LAMP, GATE: COMPARING, "test_alone.py": ALONE}
