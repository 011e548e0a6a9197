"""How much heavier or more slippery a world is asked to be, and what its solver then used."""

import math
from dataclasses import dataclass
from typing import Protocol

from pytest_simgate.errors import DesignError


@dataclass(frozen=True)
class Stress:
    """Factors on the nominal values."""

    mass: float = 1.0
    friction: float = 1.0

    def __post_init__(self) -> None:
        if not (0 < self.mass < math.inf and 0 < self.friction < math.inf):
            raise DesignError(f"{self} must hold positive, finite factors; 1 is nominal")


@dataclass(frozen=True)
class Applied:
    """What the solver used during an episode, read from its working data."""

    mass_scale: float
    friction_scale: float  # over nominal, in the contact that strayed furthest from the request
    mass_kg: float  # of the objects together
    contact_friction: float  # the highest sliding friction in an object's contacts: the grip's
    touched: bool  # whether anything touched an object; if not, both frictions are 0


class World(Protocol):
    """Owns an engine's masses and frictions."""

    def before_reset(self) -> None: ...

    def after_reset(self, stress: Stress) -> None: ...

    def watch_contacts(self) -> None: ...

    def applied(self) -> Applied: ...


def measured(
    asked: Stress, mass_kg: float, nominal_kg: float, frictions: list[tuple[float, float]]
) -> Applied:
    """`frictions` holds what each contact of an object used, and what it would use unstressed."""
    scales = [used / nominal for used, nominal in frictions if nominal]
    return Applied(
        mass_kg=mass_kg,
        mass_scale=mass_kg / nominal_kg,
        touched=bool(scales),
        contact_friction=max((used for used, _ in frictions), default=0.0),
        friction_scale=max(scales, key=lambda scale: abs(scale - asked.friction), default=0.0),
    )
