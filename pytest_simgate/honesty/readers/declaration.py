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
    """docs/your-footage.md explains each key."""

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
