"""What every reader returns."""

import hashlib
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pytest_simgate.digests import file_sha256
from pytest_simgate.honesty.readers.declaration import DECLARATION, Declaration, FootageError
from pytest_simgate.honesty.readers.joints import JointMap
from pytest_simgate.rollout.observation import Array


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
    declared: Declaration
    camera: str = ""  # the footage's own name for it, if it has one
    fps: float | None = None
    joint_names: Sequence[str] | None = None
    action_names: Sequence[str] | None = None
    robot: str | None = None

    @property
    def units(self) -> str | None:
        """Of states and actions, as the team declared them."""
        return self.declared.units

    @cached_property
    def key(self) -> str:
        """A hash of the content, which survives a copy or a move and no edit."""
        paths = {path for episode in self.episodes for path in episode.files}
        digests = {path: file_sha256(path) for path in paths}
        digest = hashlib.sha256(repr(self.declared).encode())
        for episode in self.episodes:
            files = [digests[path] for path in episode.files]
            digest.update(repr((episode.first_frame, episode.length, files)).encode())
            for values in (episode.states, episode.actions):
                digest.update(b"" if values is None else values.tobytes())
        return digest.hexdigest()

    def joint_map(self, limits_rad: Array) -> JointMap:
        """For a robot with a row (lower, upper) per joint."""
        states = [episode.states for episode in self.episodes if episode.states is not None]
        if not states:
            raise FootageError(f"{self.path} records no joint states")
        declared_in, recorded = self.path / DECLARATION, np.concatenate(states)
        return JointMap(self.declared, declared_in, recorded, self.joint_names, limits_rad)

    def in_radians(self, values: Array, limits_rad: Array) -> Array:
        """Recorded states or actions, as the angles of a robot with these limits."""
        return self.joint_map(limits_rad).in_radians(values)


def find_camera(wanted: Sequence[str], found: Collection[str]) -> str | None:
    """The camera of such a name, or else the only one with it in its name, as `cam_wrist` has."""
    found = [each for each in found if "depth" not in each.lower() or each in wanted]
    for pattern in (r"(observation\.images\.)?{}", r"(.*[\W_])?{}([\W_].*)?"):
        for name in wanted:
            form = re.compile(pattern.format(re.escape(name)), re.IGNORECASE)
            if len(matches := [each for each in found if form.fullmatch(each)]) == 1:
                return matches[0]
    return None


def choose_camera(wanted: Sequence[str], found: Collection[str], root: Path) -> str:
    if camera := find_camera(wanted, found):
        return camera
    raise FootageError(
        f"{root} has no camera {' or '.join(map(repr, wanted))}; "
        f"found: {', '.join(sorted(found)) or 'none'}. "
        f'Say which is which in {root / DECLARATION}: {{"cameras": {{"wrist": "NAME"}}}}'
    )
