"""What a policy is handed at a replan."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


class Frames(Mapping[str, Array]):
    """Pictures by camera name, each made on first use so that an unread camera costs nothing.

    Read a frame before the simulator steps again.
    """

    def __init__(self, makers: Mapping[str, Callable[[], Array]]) -> None:
        self._makers = makers
        self._made: dict[str, Array] = {}

    def __getitem__(self, camera: str) -> Array:
        if camera not in self._made:
            self._made[camera] = self._makers[camera]()
        return self._made[camera]

    def __contains__(self, camera: object) -> bool:
        return camera in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


@dataclass(frozen=True)
class Observation:
    joints_rad: Array
    images: Mapping[str, Array] = field(default_factory=dict)  # uint8 RGB, height × width × 3
    arm_masks: Mapping[str, Array] = field(default_factory=dict)  # bool, true on the robot
    facts: Mapping[str, Any] = field(default_factory=dict)  # ground truth, for scripted policies
    task: str = ""
