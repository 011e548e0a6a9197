import os

import pytest

from pytest_simgate.cache import cache_root
from pytest_simgate.report import build
from pytest_simgate.sims.vulkan import preload_driver

os.environ["SIMGATE_CACHE"] = str(cache_root())  # pytester moves the home folder
preload_driver()  # some tests use robosuite directly, in a process that later runs the twin


@pytest.fixture(autouse=True)
def _reports_are_built_again(built=build.build_reports):
    """Some planted suites turn them off, and run in this very process."""
    yield
    build.build_reports = built
