"""robosuite behind the Simulator protocol: seeded, stressable, and faster with the same bits."""

from pytest_simgate.sims.robosuite.simulator import RobosuiteSimulator
from pytest_simgate.sims.stress import Applied, Stress

__all__ = ["Applied", "RobosuiteSimulator", "Stress"]
