"""Items that steer a run: a stage's condition, and a sequential experiment's looks."""

import inspect
import math
from contextlib import suppress
from typing import Any

import pytest

from pytest_simgate.design.design import Design
from pytest_simgate.design.experiment import Stage
from pytest_simgate.errors import DesignError
from pytest_simgate.json_formats import json_data
from pytest_simgate.plugin.attempt import ATTEMPT
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.results.view import Results
from pytest_simgate.stats.sequential import out_of_reach


def condition(parent: Any, stage: Stage) -> pytest.Function:
    def evaluate(request: pytest.FixtureRequest, results: Results) -> None:
        assert stage.when is not None
        if (answer := stage.when(results)) is None:
            raise DesignError(f"the `when` of {stage.key} returned None: return a check or a bool")
        request.node.stash[ATTEMPT].extra["holds"] = bool(answer)

    name = f"condition[{stage.experiment.name}-{stage.name}]"
    return pytest.Function.from_parent(_module(parent), name=name, callobj=evaluate)


def look(
    parent: Any, design: Design, seed_count: int, gates: list[pytest.Function]
) -> pytest.Function:
    """Try the gates on the seeds so far. They are reported only once, after the last look taken."""

    def evaluate(request: pytest.FixtureRequest) -> None:
        attempt = request.node.stash[ATTEMPT]
        tried, open_gates, shown_failure, any_interval = {}, 0, False, False
        for gate in gates:
            results = attempt.new_results()
            passed = False
            with suppress(Exception, pytest.fail.Exception, pytest.skip.Exception):
                _call(gate, request, results)
                passed = True
            evidence = results.evidence
            tried[gate.nodeid] = json_data(evidence.measured().estimates)
            open_gates += _may_yet_settle(evidence, design, seed_count)
            shown_failure |= not passed and any(check.fails for check in evidence.checks)
            any_interval |= bool(evidence.interval_checks)
        # With no interval checked, nothing says that these seeds are enough.
        decided = any_interval and not open_gates
        gives_up = shown_failure and design.sequential and design.sequential.stop_at_first_failure
        attempt.extra.update(stop=bool(decided or gives_up), gates=tried)

    name = f"look[{design.name}-{seed_count}-seeds]"
    return pytest.Function.from_parent(_module(parent), name=name, callobj=evaluate)


def _module(node: Any) -> Any:
    return node.getparent(pytest.Module)


def _call(gate: pytest.Function, request: pytest.FixtureRequest, results: Results) -> None:
    given = {**(gate.callspec.params if hasattr(gate, "callspec") else {}), "results": results}
    parameters = inspect.signature(gate.obj).parameters.values()
    names = [each.name for each in parameters if each.default is each.empty]
    gate.obj(**{n: given[n] if n in given else request.getfixturevalue(n) for n in names})


def _may_yet_settle(evidence: Evidence, design: Design, seed_count: int) -> bool:
    for estimate, _ in evidence.estimates:
        for check in estimate.checks:
            if check.outcome != "inconclusive":
                continue
            if check.kind == "excludes" or not out_of_reach(
                estimate,
                seeds=seed_count,
                looks=design.looks,
                confidence=estimate.confidence,
                at_least=-math.inf if check.kind == "at_most" else check.bounds[0],
                at_most=math.inf if check.kind == "at_least" else check.bounds[-1],
            ):
                return True
    return False
