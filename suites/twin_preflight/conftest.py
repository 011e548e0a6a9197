"""The options that name other people's environments."""

import pytest

from fixtures.so101_tasks.selection import SELECTION


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("simgate").addoption
    add(
        "--simgate-env",
        metavar="MODULE:ID",
        action="append",
        default=[],
        help="Probe this environment in place of the twin's tasks. `twin` adds those again.",
    )
    add("--simgate-env-kwargs", metavar="JSON", help="Arguments to build each --simgate-env with.")
    add(
        "--simgate-env-switch",
        metavar="NAME=JSON",
        action="append",
        default=[],
        help="Further arguments, which must change what a --simgate-env gives.",
    )
    add("--simgate-squint", metavar="DIR", help="Probe the eight tasks of this Squint checkout.")


def pytest_configure(config: pytest.Config) -> None:
    SELECTION.read(config)
