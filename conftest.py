"""Hands the twin's fixtures to suites and tests that are written by hand."""

pytest_plugins = ["fixtures.so101.pytest_fixtures"]
