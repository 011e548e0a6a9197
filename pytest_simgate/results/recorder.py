"""What an episode function records with, and what a follower reads of its leader."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol

import numpy as np
from numpy.typing import ArrayLike

from pytest_simgate.errors import SimgateError
from pytest_simgate.results.record import Metric
from pytest_simgate.results.traces import Trace

MAX_METRICS = 1000
MAX_TRACE_BYTES = 256 * 2**20


class RecordError(SimgateError):
    """A value cannot be recorded, so the case is an error."""


@dataclass(frozen=True)
class Leader:
    """The case that this one follows: another arm at the same seed and tier."""

    metrics: dict[str, Metric]
    trace: Trace


class Recordable(Protocol):
    """A finished episode, as `Recorder.episode` needs it."""

    @property
    def metrics(self) -> Mapping[str, Any]: ...

    @property
    def trace(self) -> Mapping[str, ArrayLike]: ...

    @property
    def task(self) -> str: ...


class Recorder:
    """The `record` fixture: `record(success=True)`, and optionally `record.trace(...)`.

    It takes up to 1,000 bools, ints and floats, numpy and torch scalars included. NaN, infinity or
    a masked value makes the case an error. A record counts only if its case's setup, call and
    teardown all passed.
    """

    def __init__(self, bounds: Mapping[str, tuple[float, float]] | None = None) -> None:
        self._bounds = bounds or {}
        self.metrics: dict[str, Metric] = {}
        self.arrays: Trace | None = None
        self.task: str | None = None
        self.refusal: str | None = None  # remembered, so that catching the error cannot hide it

    def __call__(self, /, **metrics: Any) -> None:
        __tracebackhide__ = True
        if len(self.metrics) + len(metrics) > MAX_METRICS:
            self._refuse(f"more than {MAX_METRICS} metrics: put series in record.trace(...)")
        for name, given in metrics.items():
            is_scalar = hasattr(given, "item") and math.prod(getattr(given, "shape", ())) == 1
            value = given.item() if is_scalar else given
            if name in self.metrics:
                self._refuse(f"{name} was recorded twice: record each metric once per case")
            if np.ma.is_masked(given):
                self._refuse(f"{name} is masked, so it has no value: record a number")
            if not isinstance(value, (bool, int, float)):
                self._refuse(f"{name} is a {type(given).__name__}: record one bool, int or float")
            if not abs(value) <= sys.float_info.max:
                self._refuse(f"{name} is {value!r:.30}: record only finite numbers")
            low, high = self._bounds.get(name, (value, value))
            if not low <= value <= high:
                self._refuse(
                    f"{name} is {value}, outside its bounds of {low:g} to {high:g}: widen them, "
                    "or clip it if nothing beyond them matters"
                )
            self.metrics[name] = value

    def trace(self, states: ArrayLike, actions: ArrayLike, **extra: ArrayLike) -> None:
        """Keep the episode, a row per tick, in up to 256 MiB and with no NaN.

        The first row of `states` is the state at reset.
        """
        __tracebackhide__ = True
        if self.arrays is not None:
            self._refuse("the trace was recorded twice: a case is one episode")
        given = {"states": states, "actions": actions, **extra}
        arrays = {name: np.asarray(array).copy() for name, array in given.items()}
        for name, array in arrays.items():
            if array.dtype.hasobject:
                self._refuse(f"trace array {name} holds Python objects: pass numbers")
            if np.ma.is_masked(given[name]) or (array.dtype.kind in "fc" and np.isnan(array).any()):
                self._refuse(f"trace array {name} holds NaN or masked values: pass numbers")
        if not arrays["states"].ndim or not len(arrays["states"]):
            self._refuse("the trace has no states: pass at least the state at reset")
        for name in ("states", "actions"):
            if arrays[name].dtype.kind in "fc" and np.isinf(arrays[name]).any():
                self._refuse(f"the trace's {name} hold infinity: the simulation diverged")
        if sum(array.nbytes for array in arrays.values()) > MAX_TRACE_BYTES:
            self._refuse(f"the trace is over {MAX_TRACE_BYTES >> 20} MiB: leave frames out of it")
        self.arrays = arrays

    def episode(self, episode: Recordable, **arrays: ArrayLike) -> None:
        """Record an episode's metrics, its trace with any further arrays, and its task's name."""
        __tracebackhide__ = True
        task, trace = episode.task, episode.trace
        if not isinstance(task, str):
            self._refuse(f"the episode's task is a {type(task).__name__}: give the task's name")
        if lacking := [name for name in ("states", "actions") if name not in trace]:
            self._refuse(f"the episode's trace has no {lacking[0]}: it needs states and actions")
        self.trace(**trace, **arrays)
        self.task = str(task) or None  # xdist cannot send a subclass of str
        self(**episode.metrics)

    def _refuse(self, why: str) -> NoReturn:
        __tracebackhide__ = True
        self.refusal = why
        raise RecordError(why)
