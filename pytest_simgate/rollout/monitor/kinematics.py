"""Forward kinematics from a URDF, sharing no code with any simulator."""

from collections.abc import Sequence
from math import cos, sin
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from pytest_simgate.errors import DesignError, unknown
from pytest_simgate.rollout.observation import Array


class Arm(NamedTuple):
    """The arguments of `Kinematics`, as a simulator offers them."""

    urdf: Path
    joints: Sequence[str]
    tool_link: str


class Kinematics:
    """Where the origin of `tool_link` is, in metres in the frame of the URDF's root link.

    `joints` names the entries of a setpoint, in order.
    """

    def __init__(self, urdf: Path, joints: Sequence[str], tool_link: str) -> None:
        self.joints, self.tool_link = tuple(joints), tool_link
        # Fixed joints and axes are folded into one transform per moving joint, which then acts
        # along z. A point is carried from tool to root, so no matrices are multiplied per call.
        self._steps: list[tuple[int, bool, list[float]]] = []
        frame = np.eye(4)
        for joint in _chain(urdf, tool_link):
            name, kind = joint.get("name"), joint.get("type")
            frame = frame @ _origin(joint)
            if kind == "fixed":
                continue
            if kind not in ("revolute", "continuous", "prismatic") or name not in self.joints:
                raise DesignError(
                    f"the {kind} joint {name!r} moves {tool_link}; such a joint must be revolute, "
                    f"continuous or prismatic, and one of: {', '.join(self.joints)}"
                )
            to_axis = _z_onto(_vector(joint.find("axis"), "xyz", "1 0 0"))
            rows = (frame @ to_axis)[:3].ravel().tolist()
            self._steps.insert(0, (self.joints.index(name), kind == "prismatic", rows))
            frame = to_axis.T
        self._tool_m: list[float] = frame[:3, 3].tolist()

    def tool_m(self, joints_rad: Sequence[float]) -> tuple[float, float, float]:
        # Plain floats: numpy's cost per call is larger than all of this arithmetic.
        x, y, z = self._tool_m
        for index, slides, (xx, xy, xz, x0, yx, yy, yz, y0, zx, zy, zz, z0) in self._steps:
            if slides:
                z += joints_rad[index]
            else:
                cosine, sine = cos(joints_rad[index]), sin(joints_rad[index])
                x, y = cosine * x - sine * y, sine * x + cosine * y
            x, y, z = (
                xx * x + xy * y + xz * z + x0,
                yx * x + yy * y + yz * z + y0,
                zx * x + zy * y + zz * z + z0,
            )
        return x, y, z

    def path_m(self, joints_rad: Array) -> Array:
        """The tool's position for each row of joint angles."""
        return np.array([self.tool_m(row) for row in joints_rad.tolist()])


def _chain(urdf: Path, tool_link: str) -> list[ElementTree.Element]:
    """The joints from the root link to the tool."""
    try:
        robot = ElementTree.parse(urdf).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise DesignError(f"cannot read the URDF {urdf}: {error}") from error
    by_child = {_link(joint, "child"): joint for joint in robot.findall("joint")}
    if tool_link not in by_child:
        raise unknown("tool link", tool_link, by_child)
    chain, link = [], tool_link
    while link in by_child:
        chain.append(by_child.pop(link))
        link = _link(chain[-1], "parent")
    return chain[::-1]


def _link(joint: ElementTree.Element, role: str) -> str:
    element = joint.find(f"{role}[@link]")
    if element is None:
        raise DesignError(f"the URDF's joint {joint.get('name')!r} names no {role} link")
    return element.attrib["link"]


def _vector(element: ElementTree.Element | None, attribute: str, default: str) -> Array:
    text = default if element is None else element.get(attribute, default)
    return np.array(text.split(), dtype=float)


def _origin(joint: ElementTree.Element) -> Array:
    origin = joint.find("origin")
    frame = _turn(*_vector(origin, "rpy", "0 0 0"))
    frame[:3, 3] = _vector(origin, "xyz", "0 0 0")
    return frame


def _z_onto(axis: Array) -> Array:
    x, y, z = axis
    return _turn(0.0, np.arctan2(np.hypot(x, y), z), np.arctan2(y, x))


def _turn(roll: float, pitch: float, yaw: float) -> Array:
    """URDF's convention: about the fixed x, then y, then z axis."""
    frame = np.eye(4)
    for angle, (a, b) in ((yaw, (0, 1)), (pitch, (2, 0)), (roll, (1, 2))):
        turn = np.eye(4)
        turn[[a, a, b, b], [a, b, a, b]] = cos(angle), -sin(angle), sin(angle), cos(angle)
        frame = frame @ turn
    return frame
