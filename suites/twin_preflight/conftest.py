"""The option that names a checkout of Squint."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("simgate").addoption(
        "--simgate-squint", metavar="DIR", help="Probe the eight tasks of this Squint checkout."
    )
