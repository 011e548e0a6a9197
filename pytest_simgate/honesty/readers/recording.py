"""What every reader returns."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pytest_simgate.digests import file_sha256
from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.observation import Array
from pytest_simgate.rollout.units import UNITS, to_radians

DECLARATION = "simgate.json"
# Calibrations differ a little from robot to robot; a wrong unit is off by far more.
RANGE_SLACK_RAD = 0.6


class FootageError(SetupError):
    """The footage cannot be read. The message says what was found."""


@dataclass(frozen=True)
class Recording:
    """One camera's view of one episode."""

    name: str
    length: int
    files: Sequence[Path]
    read: Callable[[Sequence[int]], list[Array]]
    first_frame: int = 0  # in a video that holds several episodes
    states: Array | None = None  # a row per frame, in the footage's units
    actions: Array | None = None
    task: str = ""

    def frames(self, indices: Sequence[int]) -> list[Array]:
        """uint8 RGB, height × width × 3. Ascending indices are read fastest."""
        if outside := [index for index in indices if not 0 <= index < self.length]:
            raise IndexError(f"episode {self.name} has {self.length} frames, not {outside}")
        return self.read([self.first_frame + index for index in indices])


@dataclass(frozen=True)
class RecordedFootage:
    path: Path
    episodes: Sequence[Recording]
    fps: float | None = None
    joint_names: Sequence[str] | None = None
    units: str | None = None  # of states and actions, as the team declared them

    @cached_property
    def key(self) -> str:
        """A hash of the content, which survives a copy or a move and no edit."""
        paths = {path for episode in self.episodes for path in episode.files}
        digests = {path: file_sha256(path) for path in paths}
        digest = hashlib.sha256(repr(self.units).encode())
        for episode in self.episodes:
            files = [digests[path] for path in episode.files]
            digest.update(repr((episode.first_frame, episode.length, files)).encode())
            for values in (episode.states, episode.actions):
                digest.update(b"" if values is None else values.tobytes())
        return digest.hexdigest()

    def in_radians(self, values: Array, limits_rad: Array) -> Array:
        """Recorded states or actions, for a robot with a row (lower, upper) per joint."""
        found = f"{self.path} records {values.shape[-1]} joints, "
        found += f"from {values.min():.4g} to {values.max():.4g}"
        remedy = f'write {{"units": ...}} in {self.path / DECLARATION}: one of {", ".join(UNITS)}'
        if values.shape[-1] != len(limits_rad):
            raise FootageError(f"{found}, and the simulated robot has {len(limits_rad)}")
        if self.units is None:
            raise FootageError(f"{found}, in units that it does not state; {remedy}")
        angles_rad = to_radians(values, self.units, limits_rad)
        if not (np.abs(angles_rad - angles_rad.clip(*limits_rad.T)) <= RANGE_SLACK_RAD).all():
            raise FootageError(f"{found}: as {self.units}, outside the joint limits; {remedy}")
        return angles_rad


def choose_camera(camera: str, found: Mapping[str, str], root: Path) -> str:
    """`found` maps each name that a camera answers to onto the camera."""
    if camera not in found:
        raise FootageError(
            f"{root} has no camera {camera!r}; found: {', '.join(sorted(set(found.values())))}. "
            f'Say which is which in {root / DECLARATION}: {{"cameras": {{"wrist": "NAME"}}}}'
        )
    return found[camera]
