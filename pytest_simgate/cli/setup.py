"""Install the Allure generator, and a Vulkan driver if SAPIEN has none, into the user's cache."""

import argparse
from importlib.util import find_spec

from pytest_simgate.errors import SetupError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none: SIMGATE_CACHE moves the cache."""


def run(arguments: argparse.Namespace) -> int:
    from pytest_simgate.report import generator

    if find_spec("sapien"):  # first, since no episode runs without it
        print(f"Vulkan driver: {_working_driver()}", flush=True)
    print(f"Allure {generator.ALLURE_VERSION}: {generator.install()}")
    return 0


def _working_driver() -> str:
    from pytest_simgate.sims import vulkan

    try:
        return vulkan.select_driver()
    except SetupError:
        vulkan.install_driver()
        return vulkan.select_driver()
