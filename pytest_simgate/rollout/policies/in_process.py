"""A policy in this process: a callable, or `module:callable`."""

import inspect
import random
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pytest_simgate.errors import SetupError, unknown
from pytest_simgate.importing import import_named
from pytest_simgate.rollout.observation import Array
from pytest_simgate.rollout.policies.contract import PolicyInput, numbers_in
from pytest_simgate.rollout.policies.errors import PolicyError
from pytest_simgate.rollout.policies.spec import CALLABLE, PolicySpec


class InProcess:
    def __init__(self, spec: PolicySpec, given: Callable[..., Any] | None = None) -> None:
        self._spec = spec
        found = import_named(spec.target, "policy") if given is None else given
        self._policy = _made(spec, found) if spec.keywords or _is_factory(found) else found
        if not callable(self._policy):
            raise SetupError(f"{spec.target} gives a {type(self._policy).__name__}, not a callable")
        self.remembers = hasattr(self._policy, "reset")

    def begin(self, seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(seed)
        if reset := getattr(self._policy, "reset", None):
            reset(*([seed] if _accepts(reset, 1) else []))

    def ask(self, observation: PolicyInput) -> object:
        return self._policy(observation)

    def portable_answer(self, observation: PolicyInput) -> Array:
        """For another process, which may lack the library that the answer is made of."""
        return numbers_in(self._spec, self.ask(observation))

    def answer(self, observations: Sequence[PolicyInput]) -> list[Array]:
        answers = numbers_in(self._spec, self._policy(observations))
        if answers.ndim < 2 or len(answers) != len(observations):
            raise PolicyError(
                f"with batch={len(observations)} a policy takes a list of that many observations "
                f"and returns an action or a chunk for each, not shape {answers.shape}"
            )
        return list(answers)

    def discard(self) -> None:
        if hasattr(self._policy, "discard"):
            self._policy.discard()

    def close(self) -> None:
        if hasattr(self._policy, "close"):
            self._policy.close()


def _is_factory(found: Any) -> bool:
    if inspect.isclass(found) or not callable(found):
        return inspect.isclass(found)
    if not _accepts(found, 1):
        return True
    # `load(checkpoint="best")` could be called either way, and so could `act(observation=None)`.
    first = next(iter(inspect.signature(found).parameters.values()))
    return first.default is not first.empty and not first.name.startswith("obs")


def _made(spec: PolicySpec, factory: Any) -> Any:
    parameters = inspect.signature(factory).parameters if callable(factory) else {}
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        for name in spec.keywords.keys() - parameters.keys():
            raise SetupError(
                f"{spec.target}: {unknown('policy option', name, [*parameters, *CALLABLE])}"
            )
    try:
        inspect.signature(factory).bind(**spec.keywords)
    except TypeError as error:
        raise SetupError(
            f"{spec.target} must take one observation, or nothing but its options and return a "
            f"policy ({error})"
        ) from None
    return factory(**spec.keywords)


def _accepts(function: Callable[..., object], arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * arguments)
    except TypeError:
        return False
    return True
