import os

from pytest_simgate.cache import cache_root
from pytest_simgate.sims.vulkan import preload_driver

os.environ["SIMGATE_CACHE"] = str(cache_root())  # pytester moves the home folder
preload_driver()  # some tests use robosuite directly, in a process that later runs the twin
