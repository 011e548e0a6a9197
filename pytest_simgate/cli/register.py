"""Freeze a suite's design, seeds, gates, margins and verdict rules in a file beside it."""

import argparse
from pathlib import Path

from pytest_simgate.errors import DesignError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", type=Path, help="the suite's folder")
    parser.add_argument("--amend", metavar="REASON", help="record a change to a registered suite")


def run(arguments: argparse.Namespace) -> int:
    from pytest_simgate.design.registration import register
    from pytest_simgate.plugin.discovery import declared_experiments

    if not arguments.suite.is_dir():
        raise DesignError(f"{arguments.suite} is not a folder: a suite is registered as a whole")
    print(register(arguments.suite, declared_experiments(arguments.suite), arguments.amend))
    return 0
