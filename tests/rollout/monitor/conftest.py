import numpy as np
import pytest

from pytest_simgate.rollout.monitor.limit_monitor import LimitMonitor
from pytest_simgate.rollout.monitor.limits import Limits
from pytest_simgate.rollout.observation import Observation

# The tool is at (cos a + cos(a + b), sin a + sin(a + b), 0).
PLANAR_URDF = """<robot name="planar">
  <joint name="a" type="revolute">
    <parent link="base"/><child link="upper"/><axis xyz="0 0 1"/></joint>
  <joint name="b" type="revolute">
    <origin xyz="1 0 0"/><parent link="upper"/><child link="fore"/><axis xyz="0 0 1"/></joint>
  <joint name="tip" type="fixed">
    <origin xyz="1 0 0"/><parent link="fore"/><child link="tool"/></joint>
</robot>"""


class LaggingArm:
    """Closes a share of the gap to its target each tick, and may creep on regardless."""

    def __init__(self, gain=0.5, creep_rad=0.0):
        self.gain, self.creep_rad = gain, creep_rad

    def reset(self, seed):
        self.joints_rad, self.ticks = np.zeros(2), 0

    def observe(self):
        return Observation(self.joints_rad.copy(), facts={"tick": self.ticks})

    def step(self, action):
        self.joints_rad += self.gain * (action - self.joints_rad) + self.creep_rad
        self.ticks += 1
        return False

    def state(self):
        return self.joints_rad.copy()


@pytest.fixture(scope="session")
def arm():
    return LaggingArm


@pytest.fixture(scope="session")
def urdf(tmp_path_factory):
    path = tmp_path_factory.mktemp("urdf") / "planar.urdf"
    path.write_text(PLANAR_URDF)
    return path


@pytest.fixture(scope="session")
def limits():
    return Limits(["a", "b"], [-0.5, -0.5], [1, 1], [0.3, 0.3], "tool", [0, -2, -1], [3, 0.9, 1])


@pytest.fixture(scope="session")
def monitor(limits, urdf):
    return LimitMonitor(limits, urdf)
