"""A ready design: an experiment that brings its own tests, and the experiments that it rests on."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pytest_simgate.design.experiment import Experiment


class Protocol(Experiment):
    """Bound to a name in a test module, it is collected as its cases, gates and verdict.

    It is the experiment that gives the verdict, so `@protocol.gate` adds a gate of your own.
    """

    is_simgate_protocol = True  # for the plugin, which imports nothing to look
    # Raised by a release that changes what the protocol's gates or verdict decide, and only then.
    # A registration freezes it in place of their code.
    edition = 1

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.protocol = self
        self.tests: dict[str, Callable[..., Any]] = {}
        self.declared_in: Path | None = None  # the test module, once collected
        self.terms: dict[str, str] = {}  # its arguments, for a registration to freeze
        self.scorers: list[object] = []  # the project's own functions that score its episodes
        self.is_retargeted = False  # whether options put another task in place of the declared one
        self.policy_specs: list[str] = []
        self.imports: list[str] = []  # modules that shape its episodes but load only in a worker
        self.resources = ExitStack()  # closed when pytest ends

    def companion(self, *arguments: Any, **keywords: Any) -> Experiment:
        experiment = Experiment(*arguments, **keywords)
        experiment.protocol = self
        return experiment

    def test(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function(protocol, **fixtures)` as a test of this protocol, ready to be given a role."""
        name = function.__name__
        if name not in self.tests:

            def test(**fixtures: Any) -> Any:
                __tracebackhide__ = True
                return function(self, **fixtures)

            signature = inspect.signature(function)
            fixtures = list(signature.parameters.values())[1:]
            vars(test).update(vars(function), __signature__=signature.replace(parameters=fixtures))
            test.__name__, test.__qualname__ = name, f"{self.name}.{name}"
            test.__doc__ = function.__doc__
            self.tests[name] = test
        return self.tests[name]
