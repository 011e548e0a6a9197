from pytest_simgate.sims.vulkan import preload_driver

preload_driver()  # some tests import robosuite directly, in a process that later runs the twin
