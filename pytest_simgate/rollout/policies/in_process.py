"""A policy named as `module:callable`."""

import inspect
import pkgutil
import random
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.policies.contract import PolicyInput


class InProcess:
    def __init__(self, target: str) -> None:
        # The `pytest` script, unlike `python -m pytest`, does not look in the current folder.
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        try:
            found = pkgutil.resolve_name(target)
        except (ImportError, AttributeError, ValueError) as error:
            raise SetupError(
                f"cannot import the policy {target}: {error}. "
                "Its module must be installed, on PYTHONPATH or in the current folder"
            ) from error
        is_loader = inspect.isclass(found) or (callable(found) and not _accepts(found, 1))
        if is_loader and not _accepts(found, 0):
            raise SetupError(f"{target} must take one observation, or nothing and return a policy")
        self._policy = found() if is_loader else found
        if not callable(self._policy):
            raise SetupError(f"{target} gives a {type(self._policy).__name__}, not a callable")

    def begin(self, seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(seed)
        if reset := getattr(self._policy, "reset", None):
            reset(*([seed] if _accepts(reset, 1) else []))

    def ask(self, observation: PolicyInput) -> object:
        return self._policy(observation)

    def discard(self) -> None:
        if hasattr(self._policy, "discard"):
            self._policy.discard()

    def close(self) -> None:
        if hasattr(self._policy, "close"):
            self._policy.close()


def _accepts(function: Callable[..., object], arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * arguments)
    except TypeError:
        return False
    return True
