"""Reads and dims a SAPIEN scene, whoever built it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sapien
from sapien import physx, render

from pytest_simgate.rollout.observation import Array


def conditions(scene: sapien.Scene) -> Array:
    """What domain randomisation commonly moves: lights, lenses, colours, masses, grip, servos."""
    values = [scene.ambient_light]
    for entity in scene.entities:
        for component in entity.components:
            values += _settings(component)
    return np.hstack(values)


def switch_lights_off(scene: sapien.Scene) -> None:
    """All but the ambient light."""
    for light in scene.render_system.lights:
        light.color = [0, 0, 0]


def _settings(component: sapien.Component) -> Iterator[Any]:
    if isinstance(component, render.RenderLightComponent):
        yield from (component.color, component.global_pose.q)
    if isinstance(component, render.RenderCameraComponent):
        yield from (component.fovy, component.local_pose.p, component.local_pose.q)
    if isinstance(component, render.RenderBodyComponent):
        for shape in component.render_shapes:
            yield from (part.material.base_color for part in shape.parts)
    if isinstance(component, physx.PhysxRigidBodyComponent):
        yield component.mass
        yield from (shape.physical_material.static_friction for shape in component.collision_shapes)
    if isinstance(component, physx.PhysxArticulationLinkComponent) and component.joint.dof:
        yield from (component.joint.stiffness, component.joint.damping)
