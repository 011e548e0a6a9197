"""A probe measures in a case and judges in a gate, so that only numbers pass between the two."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from pytest_simgate.protocols.preflight.bench import Bench

Facts = Mapping[str, Any]  # bools, ints and floats


class Probe(ABC):
    """A subclass's docstring is its claim."""

    needs: ClassVar[str] = ""  # what an environment lacks when the probe does not apply

    @property
    def name(self) -> str:
        return re.sub("(?<!^)(?=[A-Z])", "_", type(self).__name__).lower()

    @abstractmethod
    def measure(self, bench: "Bench") -> Facts:
        """No facts, where the probe does not apply."""

    @abstractmethod
    def describe(self, facts: Facts) -> str: ...

    @abstractmethod
    def problems(self, facts: Facts) -> Iterator[str]:
        """Each fault, with its likely cause and remedy."""


def under(group: str, facts: Facts) -> dict[str, Any]:
    """The facts named `group/...`, without that prefix."""
    prefix = f"{group}/"
    return {key.removeprefix(prefix): facts[key] for key in facts if key.startswith(prefix)}
