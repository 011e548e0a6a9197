"""Install the Allure generator, and a Vulkan driver if SAPIEN has none, into the user's cache."""

import argparse
from collections.abc import Callable
from importlib.util import find_spec

from pytest_simgate.errors import SetupError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none: SIMGATE_CACHE moves the cache."""


def run(arguments: argparse.Namespace) -> int:
    from pytest_simgate.report import generator

    steps: dict[str, Callable[[], object]] = {
        f"Allure {generator.ALLURE_VERSION}": generator.install
    }
    if find_spec("sapien"):
        steps["Vulkan driver"] = _working_driver
    failures = []
    for name, step in steps.items():
        try:
            print(f"{name}: {step()}", flush=True)
        except SetupError as error:  # each is of use without the other
            failures.append(str(error))
    if failures:
        raise SetupError("\n".join(failures))
    return 0


def _working_driver() -> str:
    from pytest_simgate.sims import vulkan

    try:
        return vulkan.select_driver()
    except SetupError:
        vulkan.install_driver()
        return vulkan.select_driver()
