"""Scales the mass of a MuJoCo model's objects and the friction of its world."""

from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from pytest_simgate.errors import DesignError, unknown
from pytest_simgate.rollout.observation import Array
from pytest_simgate.sims.stress import Applied, Stress, measured

_SCALED = ("body_mass", "body_inertia", "geom_friction", "pair_friction")
_POSES = ("body_pos", "body_quat")


class MujocoWorld:
    """With no `objects`, all that moves and is no robot is scaled, or else the robot itself."""

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        on_robot: Array,
        objects: Sequence[str],
        as_built: mujoco.MjModel,
    ) -> None:
        self._model, self._data = model, data
        # Only bodies that move and weigh: scaling the root body of Door would change nothing.
        movable = (model.body_weldid != 0) & (model.body_mass > 0)
        loose = movable & ~on_robot
        valid = {model.body(i).name: i for i in np.flatnonzero(movable)}
        for name in objects:
            if name not in valid:
                raise unknown("movable object", name, sorted(valid, key=lambda n: ~loose[valid[n]]))
        self._objects = loose if loose.any() else movable
        if objects:
            self._objects = np.isin(np.arange(model.nbody), [valid[name] for name in objects])
        if not self._objects.any():
            raise DesignError("this task has no movable object whose mass could be scaled")
        self._object_geoms = self._objects[model.geom_bodyid]
        self._nominal = self._as_built = _arrays(model, _SCALED)
        # Stock works out the solver's constants before any reset has moved a body, as Door's does.
        self._poses_as_built = _arrays(as_built, _POSES)
        self._scratch = mujoco.MjData(model)  # mj_setConst overwrites the data it is given
        self._stress = Stress()
        self._frictions: dict[tuple[int, int], tuple[float, int]] = {}

    def before_reset(self) -> None:
        """A reset may step the physics, so it runs at nominal: every tier must start alike."""
        if self._stress != Stress():
            self._write(self._as_built)
            self._renew_constants()
        self._stress = Stress()

    def after_reset(self, stress: Stress) -> None:
        model = self._model
        self._nominal, self._stress = _arrays(model, _SCALED), stress  # a reset may draw them anew
        self._frictions.clear()
        if stress != Stress():
            model.body_mass[self._objects] *= stress.mass
            model.body_inertia[self._objects] *= stress.mass
            # Every geom: a contact takes the larger of its two frictions, so an object made
            # slippery alone would still be held by the finger pads.
            model.geom_friction[:] *= stress.friction
            model.pair_friction[:] *= stress.friction
            self._renew_constants()

    def _renew_constants(self) -> None:
        poses = _arrays(self._model, _POSES)
        self._write(self._poses_as_built)
        mujoco.mj_setConst(self._model, self._scratch)
        self._write(poses)

    def _write(self, arrays: Mapping[str, Array]) -> None:
        for name, values in arrays.items():
            getattr(self._model, name)[:] = values

    def watch_contacts(self) -> None:
        contact = self._data.contact
        used = zip(contact.friction[:, 0].tolist(), contact.dim.tolist(), strict=True)
        self._frictions.update(zip(map(tuple, contact.geom.tolist()), used, strict=True))

    def applied(self) -> Applied:
        frictions = [
            (friction, self._nominal_friction(pair))
            for pair, (friction, dimensions) in self._frictions.items()
            # A contact of one dimension only pushes.
            if dimensions > 1 and self._object_geoms[list(pair)].any()
        ]
        mass_kg = float(self._data.cinert[self._objects, 9].sum())
        nominal_kg = float(self._nominal["body_mass"][self._objects].sum())
        return measured(self._stress, mass_kg, nominal_kg, frictions)

    def _nominal_friction(self, pair: tuple[int, int]) -> float:
        """MuJoCo's rule: a declared pair's own, that of the geom with priority, or the larger."""
        model = self._model
        for index, declared in enumerate(zip(model.pair_geom1, model.pair_geom2, strict=True)):
            if set(declared) == set(pair):
                return float(self._nominal["pair_friction"][index, 0])
        frictions = self._nominal["geom_friction"]
        return float(max((model.geom_priority[g], frictions[g, 0]) for g in pair)[1])


def _arrays(model: mujoco.MjModel, names: Sequence[str]) -> dict[str, Array]:
    return {name: getattr(model, name).copy() for name in names}
