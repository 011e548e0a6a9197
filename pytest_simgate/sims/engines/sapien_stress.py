"""Scales the mass of a ManiSkill task's objects and the friction of its world."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from sapien import physx

from pytest_simgate.errors import DesignError, unknown
from pytest_simgate.sims.stress import Applied, Stress, measured


class SapienWorld:
    """With no `objects`, every free body is scaled. Each reset builds them anew, at nominal."""

    def __init__(self, core: Any, objects: Sequence[str]) -> None:
        self._core, self._names = core, objects

    def before_reset(self) -> None:
        self._bodies: list[Any] = []  # no handle may outlive its scene
        self._nominal_frictions: dict[Any, float] = {}

    def after_reset(self, stress: Stress) -> None:
        scene = self._core.scene
        free = {n: actor for n, actor in scene.actors.items() if actor.px_body_type == "dynamic"}
        for name in self._names:
            if name not in free:
                raise unknown("movable object", name, free)
        self._bodies = [free[name]._bodies[0] for name in self._names or free]
        if not self._bodies:
            raise DesignError("this task has no movable object whose mass could be scaled")
        self._stress, self._nominal_kg = stress, sum(body.mass for body in self._bodies)
        self._frictions: set[tuple[float, float]] = set()
        for body in self._bodies:
            body.mass, body.inertia = stress.mass * body.mass, stress.mass * body.inertia
        for entity in scene.sub_scenes[0].entities:
            body = entity.find_component_by_type(physx.PhysxRigidBaseComponent)
            for shape in body.collision_shapes if body else ():
                # A new material, since the default one is shared with every later scene.
                old = shape.physical_material
                self._nominal_frictions[shape] = old.dynamic_friction
                shape.physical_material = physx.PhysxMaterial(
                    stress.friction * old.static_friction,
                    stress.friction * old.dynamic_friction,
                    old.restitution,
                )

    def watch_contacts(self) -> None:
        for contact in self._core.scene.px.get_contacts():
            is_ours = any(body in self._bodies for body in contact.bodies)
            if is_ours and any(point.impulse.any() for point in contact.points):
                # PhysX gives a contact the mean of its two shapes' frictions.
                used = fmean(shape.physical_material.dynamic_friction for shape in contact.shapes)
                nominal = fmean(self._nominal_frictions[shape] for shape in contact.shapes)
                self._frictions.add((used, nominal))

    def applied(self) -> Applied:
        mass_kg = sum(body.mass for body in self._bodies)
        return measured(self._stress, mass_kg, self._nominal_kg, sorted(self._frictions))
