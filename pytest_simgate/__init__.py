"""Paired, gated robot-simulation experiments as pytest suites."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_simgate.design.design import Case, Sequential, Verdict
    from pytest_simgate.design.experiment import Experiment, Stage
    from pytest_simgate.results.recorder import Leader, Recorder
    from pytest_simgate.results.sample import Sample
    from pytest_simgate.results.view import Results
    from pytest_simgate.stats.estimate import Check, Estimate

__all__ = [
    "Case",
    "Check",
    "Estimate",
    "Experiment",
    "Leader",
    "Recorder",
    "Results",
    "Sample",
    "Sequential",
    "Stage",
    "Verdict",
]

# Every pytest run imports this package, so each name loads on first use, lightest module first.
_MODULES = (
    "design.design",
    "design.experiment",
    "results.recorder",
    "stats.estimate",
    "results.sample",
    "results.view",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _MODULES:
            if found := getattr(importlib.import_module(f"{__name__}.{module}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
