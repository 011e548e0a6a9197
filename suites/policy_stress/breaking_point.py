"""At what mass or friction does a policy lose a fifth of its success? Runs only when named."""

import pytest_simgate as simgate
from fixtures.robosuite_tasks.tasks import TASKS

searches = [simgate.breaking_point(**task, seeds=range(50, 90)) for task in TASKS]
