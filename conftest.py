"""Hands fixtures/ to the suites."""

from pathlib import Path

pytest_plugins = [
    f"fixtures.{path.parent.name}.pytest_fixtures"
    for path in sorted(Path(__file__).parent.glob("fixtures/*/pytest_fixtures.py"))
]
