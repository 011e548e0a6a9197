"""What a team says about its footage, in a file beside it."""

import json
import math
from collections.abc import Iterable
from pathlib import Path

import msgspec

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.units import UNITS

DECLARATION = "simgate.json"


class FootageError(SetupError):
    """The footage cannot be read. The message says what was found."""


class Declaration(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`simgate.json`, in the footage's folder, says what a dataset does not. Every key is optional.

    A simulated joint's angle is `to_radians(scale × recorded) + offset`. Joints go by the dataset's
    names, with or without `.pos`, or else by `joint_0`, `joint_1` and so on.

    Attributes:
        units: Of the states and actions, as in a policy spec. Leave it out to go on without the
            states.
        joints: The recorded joint for each simulated one, in the simulator's order. Needed where
            the state holds more, such as a second arm, or has another order.
        scales: A factor by joint. −1 flips its sign. For servo counts, use `radians` with the
            radians per count.
        offsets_rad: An angle by joint, for a zero that differs from the simulator's.
        cameras: `wrist`, or the task's name for that camera, then yours. `observation.images.` may
            be left out.
        skip_episodes: By index in a LeRobot dataset, and by name in a folder of clips.
    """

    units: str | None = None
    joints: list[str] = []
    scales: dict[str, float] = {}
    offsets_rad: dict[str, float] = {}
    cameras: dict[str, str] = {}
    skip_episodes: list[int | str] = []

    def __post_init__(self) -> None:
        if self.units not in (None, *UNITS):
            raise ValueError(f"units are one of {', '.join(UNITS)}, not {self.units!r}")
        if 0 in self.scales.values():
            raise ValueError("a scale of 0 would hold its joint still")
        if not all(map(math.isfinite, [*self.scales.values(), *self.offsets_rad.values()])):
            raise ValueError("scales and offsets are finite numbers")

    def skips(self, episode: object) -> bool:
        return str(episode) in map(str, self.skip_episodes)


def read_declaration(root: Path) -> Declaration:
    path = root / DECLARATION
    try:
        return msgspec.convert(json.loads(path.read_bytes()) if path.exists() else {}, Declaration)
    except (OSError, ValueError) as error:
        keys = ", ".join(Declaration.__struct_fields__)
        raise FootageError(
            f"cannot read {path}: {error}. It is JSON that may hold {keys}, as in "
            '{"units": "degrees", "scales": {"elbow": -1}, "cameras": {"wrist": "handeye"}}'
        ) from error


def how_to_skip(root: Path, declared: Declaration, episodes: Iterable[int | str]) -> str:
    skipped = json.dumps([*declared.skip_episodes, *episodes])
    return f'write "skip_episodes": {skipped} in {root / DECLARATION}'
