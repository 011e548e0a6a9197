"""Does a policy keep working in a heavier, lighter or more slippery world?"""

import pytest_simgate as simgate
from fixtures.robosuite_tasks.tasks import TASKS

# 100 seeds pass a policy that truly keeps 0.90 with power 0.80, and 0.92 with 0.94.
ladders = [simgate.stress_ladder(**task, seeds=range(50, 150)) for task in TASKS]
