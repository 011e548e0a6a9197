"""Builds everything that people read from a run folder."""

from pytest_simgate.results.run_folder import RunFolder


def build_reports(folder: RunFolder) -> str:
    """Write the reports, and return the line that tells where to look or what is missing."""
    return ""
