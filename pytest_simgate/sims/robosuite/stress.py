"""Scales the mass of a task's objects and the friction of its world, and measures what applied."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from pytest_simgate.errors import DesignError, unknown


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


class StressedWorld:
    """Owns the model's masses and frictions. With no `objects`, all that moves and is no robot."""

    def __init__(self, env: Any, objects: Sequence[str] = ()) -> None:
        self._model = model = env.sim.model._model
        self._data = env.sim.data._data
        robot_roots = [model.body(robot.robot_model.root_body).id for robot in env.robots]
        movable = (model.body_weldid != 0) & ~np.isin(model.body_rootid, robot_roots)
        # Only bodies that move and weigh: scaling the root body of Door would change nothing.
        valid = [model.body(i).name for i in np.flatnonzero(movable & (model.body_mass > 0))]
        for name in objects:
            if name not in valid:
                raise unknown("movable object", name, valid)
        chosen = [model.body(name).id for name in objects or valid]
        if not chosen:
            raise DesignError("this task has no movable object whose mass could be scaled")
        self._objects = np.isin(np.arange(model.nbody), chosen)
        self._object_geoms = self._objects[model.geom_bodyid]
        self._nominal = {
            name: getattr(model, name).copy()
            for name in ("body_mass", "body_inertia", "geom_friction")
        }
        # Stock works out the solver's constants before any reset has moved a body, as Door's does.
        as_built = mujoco.MjModel.from_xml_string(env.edit_model_xml(env.model.get_xml()))
        self._nominal |= {
            "body_pos": as_built.body_pos.copy(),
            "body_quat": as_built.body_quat.copy(),
        }
        self._scratch = mujoco.MjData(model)  # mj_setConst overwrites the data it is given
        self._stress = Stress()
        self._frictions: dict[tuple[int, int], float] = {}

    def apply(self, stress: Stress) -> None:
        """Call before the environment's reset."""
        model = self._model
        # From nominal each time: a soft reset keeps the last masses, so scaling would compound,
        # and Door's last pose, which would leak into the solver's constants.
        for name, nominal in self._nominal.items():
            getattr(model, name)[:] = nominal
        model.body_mass[self._objects] *= stress.mass
        model.body_inertia[self._objects] *= stress.mass
        # Every geom: a contact takes the larger of its two frictions, so an object made slippery
        # alone would still be held by the finger pads.
        model.geom_friction[:] *= stress.friction
        mujoco.mj_setConst(model, self._scratch)
        self._stress = stress
        self._frictions.clear()

    def watch_contacts(self) -> None:
        contact = self._data.contact
        pairs = map(tuple, contact.geom.tolist())
        self._frictions.update(zip(pairs, contact.friction[:, 0].tolist(), strict=True))

    def applied(self) -> Applied:
        mass_kg = float(self._data.cinert[self._objects, 9].sum())
        frictions = {
            pair: friction
            for pair, friction in self._frictions.items()
            if self._object_geoms[list(pair)].any()
        }
        scales = [friction / self._nominal_friction(pair) for pair, friction in frictions.items()]
        return Applied(
            mass_kg=mass_kg,
            mass_scale=mass_kg / float(self._nominal["body_mass"][self._objects].sum()),
            touched=bool(frictions),
            contact_friction=max(frictions.values(), default=0.0),
            friction_scale=max(scales, key=lambda s: abs(s - self._stress.friction), default=0.0),
        )

    def _nominal_friction(self, pair: tuple[int, int]) -> float:
        """MuJoCo's rule: that of the geom with priority, or else the larger."""
        frictions = self._nominal["geom_friction"]
        return float(max((self._model.geom_priority[g], frictions[g, 0]) for g in pair)[1])
