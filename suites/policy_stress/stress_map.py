"""Success over a grid of mass × friction. Runs only when named."""

import pytest_simgate as simgate
from fixtures.robosuite_tasks.tasks import TASKS

maps = [simgate.stress_map(**task, seeds=range(50, 60)) for task in TASKS]
