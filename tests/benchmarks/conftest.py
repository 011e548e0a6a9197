"""Collects each benchmark's ratio, prints the table and updates reports/benchmarks.json."""

import json

import pytest

MEASURED = {}


@pytest.fixture
def publish():
    """Report a cost beside its baseline's, both from this run. A larger ratio is better."""

    def add(name, *, ours, baseline, unit, **details):
        MEASURED[name] = {
            "ours": ours,
            "baseline": baseline,
            "unit": unit,
            "ratio": baseline / ours,
            **details,
        }

    return add


def pytest_terminal_summary(terminalreporter, config):
    if not MEASURED:
        return
    terminalreporter.section("benchmarks")
    terminalreporter.line(f"{'name':<28}{'ours':>10}{'baseline':>10}{'ratio':>8}  unit")
    for name, row in MEASURED.items():
        terminalreporter.line(
            f"{name:<28}{row['ours']:>10.4g}{row['baseline']:>10.4g}{row['ratio']:>7.2f}×"
            f"  {row['unit']}"
        )
    path = config.rootpath / "reports" / "benchmarks.json"
    earlier = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(earlier | MEASURED, indent=2) + "\n")
