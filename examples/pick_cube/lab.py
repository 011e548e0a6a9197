"""A policy for ManiSkill's PickCube, scripted from pixels. Yours goes here.

The base camera finds the cube, and the wrist camera lines the fingers up with it. It is never told
where the cube is, so it stops where it is if either camera does not show it.
"""

from typing import Any

import numpy as np

import pytest_simgate as simgate

CHUNK_TICKS = 10
CUBE_HEIGHT_M, HOVER_M = 0.04, 0.14
REACH_M_PER_TICK = 0.04  # how far a whole action of pd_ee_delta_pos moves the hand
OPEN, CLOSED = 1.0, -1.0


def red_cube_m(raw: dict[str, Any], camera: str) -> Any:
    """Where the ray through the red pixels meets the cube's top, or None if there are none."""
    red, green, blue = raw["sensor_data"][camera]["rgb"][0].numpy().astype(int).transpose(2, 0, 1)
    rows, columns = np.nonzero((red > 80) & (red > 4 * green) & (red > 4 * blue))
    if not len(rows):
        return None
    lens, pose = (
        raw["sensor_param"][camera][k][0].numpy() for k in ("intrinsic_cv", "extrinsic_cv")
    )
    to_world = pose[:, :3].T
    eye_m = -to_world @ pose[:, 3]
    ray = to_world @ np.linalg.solve(lens, [columns.mean() + 0.5, rows.mean() + 0.5, 1])
    return eye_m + ray * (CUBE_HEIGHT_M - eye_m[2]) / ray[2]


def move(by_m: Any, grip: float, ticks: int = 7) -> Any:
    """A chunk that moves the hand and then lets it come to rest."""
    chunk = np.tile([0, 0, 0, grip], (CHUNK_TICKS, 1))
    chunk[:ticks, :3] = np.clip(by_m / (ticks * REACH_M_PER_TICK), -1, 1)
    return chunk


class Picker:
    def reset(self) -> None:
        self._phase = "find"

    def __call__(self, observation: simgate.Observation) -> Any:
        raw = observation.raw  # exactly what env.step returned
        hand_m = raw["extra"]["tcp_pose"][0, :3].numpy()
        if self._phase == "carry":
            return move(raw["extra"]["goal_pos"][0].numpy() - hand_m, CLOSED)
        cube_m = red_cube_m(raw, "base_camera" if self._phase == "find" else "hand_camera")
        if cube_m is None:
            return move(np.zeros(3), OPEN)
        if self._phase == "find":
            self._phase = "grasp"
            return move(np.append(cube_m[:2], HOVER_M) - hand_m, OPEN)
        self._phase = "carry"
        descent = move(np.append(cube_m[:2], CUBE_HEIGHT_M / 2) - hand_m, OPEN)
        return np.vstack([descent, move(np.zeros(3), CLOSED)[:4]])


def load() -> Picker:
    return Picker()
