"""Items that steer a run: a stage's condition, and a sequential experiment's looks."""

import inspect
from typing import Any

import pytest

from pytest_simgate.design.design import Design
from pytest_simgate.design.experiment import Stage
from pytest_simgate.errors import DesignError
from pytest_simgate.json_formats import json_data
from pytest_simgate.plugin.attempt import ATTEMPT
from pytest_simgate.results.looks import cells_to_run, need_of
from pytest_simgate.results.view import Results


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
        tried, needs, has_read = {}, [], False
        for gate in gates:
            results, ending = attempt.new_results(), None
            try:
                _call(gate, request, results)
            except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
                ending = error
            evidence = results.evidence
            tried[gate.nodeid] = json_data(evidence.measured().estimates)
            needs.append(need_of(evidence, ending, design, seed_count))
            has_read |= evidence.has_read(design.name)
        cells = [
            c for c in design.stages[0].cells if (design.name, *c) not in results.stopped_cells
        ]
        # If no gate reads these seeds, nothing says that they are enough.
        running = cells_to_run(design, needs, cells) if has_read else set(cells)
        attempt.extra.update(stop=not running, running=sorted(running), gates=tried)

    name = f"look[{design.name}-{seed_count}-seeds]"
    return pytest.Function.from_parent(_module(parent), name=name, callobj=evaluate)


def _module(node: Any) -> Any:
    return node.getparent(pytest.Module)


def _call(gate: pytest.Function, request: pytest.FixtureRequest, results: Results) -> None:
    given = {**(gate.callspec.params if hasattr(gate, "callspec") else {}), "results": results}
    parameters = inspect.signature(gate.obj).parameters.values()
    names = [each.name for each in parameters if each.default is each.empty]
    gate.obj(**{n: given[n] if n in given else request.getfixturevalue(n) for n in names})
