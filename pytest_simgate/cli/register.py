"""Freeze a suite's design, seeds, gates, margins and verdict rules in a file beside it.

Frozen are every statement of every Python file in the folder, and any other file there by hash;
seeds, burned seeds, arms, tiers, stages, looks and a protocol's arguments as evaluated; plain
values that a gate's file imports under an upper-case name; the list of gates; and a protocol's
edition, which rises only in a release that changes what it decides.

So is each function, class, plain value, JSON, YAML or TOML file, option and environment variable
anywhere in the project that a gate, its class, fixtures or parameters, a `when` or a verdict names,
and so on from those, with a protocol's task's `success` and `metrics`. A registration from release
0.1.0 lacks this part, the gates and the edition until it is amended.

Free to change are layout, quotes, comments, docstrings and the Python version; Markdown,
reStructuredText, hidden files, run folders, archives and logs; installed packages; and other code
outside the folder, which is the thing under test. An experiment that the suite declares only when
given an option is labelled unregistered.

registration.json (format 1) holds the date, the amendments, an outline of each experiment and the
normalised source, under a checksum that shows an edit by hand.
"""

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
