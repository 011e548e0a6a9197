"""Where an environment's observation holds its frames, and that observation as feeds leave it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_simgate.errors import DesignError
from pytest_simgate.rollout import trees
from pytest_simgate.rollout.observation import Array, Frames, Observation

MIN_FRAME_PX = 8


@dataclass(frozen=True)
class Place:
    path: trees.Path
    channels_first: bool = False
    flipped: bool = False
    first_channel: int = 0  # where several cameras share an array

    def view(self, leaf: Array) -> Array:
        """The leaf's own memory as an upright frame of height × width × 3."""
        frame = leaf[(0,) * (leaf.ndim - 3)]
        frame = frame.transpose(1, 2, 0) if self.channels_first else frame
        return frame[:: -1 if self.flipped else 1, :, self.first_channel : self.first_channel + 3]

    def frame(self, observation: Any) -> Array:
        return self.view(trees.as_array(trees.leaf_at(observation, self.path))).copy()


def find_places(observation: Any) -> dict[str, Place]:
    """Every array that is one colour picture, named by its path."""
    places = {}
    for path, leaf in trees.leaves(observation):
        shape = trees.as_array(leaf).shape
        if is_picture(shape) and np.prod(shape[:-3]) == 1 and 3 in (shape[-3], shape[-1]):
            places["/".join(map(str, path)) or "observation"] = Place(path, shape[-1] != 3)
    return places


def is_picture(shape: Sequence[int]) -> bool:
    return len(shape) >= 3 and sorted(shape)[-2] >= MIN_FRAME_PX


class OwnObservation:
    """The Source of an Observation that came from a Gymnasium environment."""

    def __init__(
        self,
        read: Callable[[], Any],
        places: Mapping[str, Place],
        joints_rad: Array,
        number_paths: Sequence[trees.Path],
    ) -> None:
        self._tree = Frames({"tree": lambda: trees.copied(read())})
        self._numbers = [trees.as_array(trees.leaf_at(read(), p)).copy() for p in number_paths]
        self._places, self._joints_rad = places, joints_rad.copy()

    def raw(self, handed: Observation) -> Any:
        frames: dict[trees.Path, list[tuple[Place, str]]] = {}
        for camera, place in self._places.items():
            frames.setdefault(place.path, []).append((place, camera))
        joints_moved = not np.array_equal(handed.joints_rad, self._joints_rad)

        def as_handed(path: trees.Path, leaf: Any) -> Any:
            if path not in frames and not joints_moved:
                return leaf
            array = trees.as_array(leaf).copy()
            for place, camera in frames.get(path, ()):
                _put(place.view(array), handed.images, camera)
            changed = path in frames or self._put_joints(array, handed.joints_rad)
            return trees.like(leaf, array) if changed else leaf

        return trees.mapped(self._tree["tree"], as_handed)

    def numbers(self, handed: Observation) -> Array | None:
        if not self._numbers:
            return None
        parts = [each.flatten() for each in self._numbers]
        if not np.array_equal(handed.joints_rad, self._joints_rad):
            for part in parts:
                self._put_joints(part, handed.joints_rad)
        return np.concatenate(parts)

    def _put_joints(self, array: Array, joints_rad: Array) -> bool:
        """Where the array holds the true angles in a row, as flat observations do too."""
        true_rad, flat = self._joints_rad, array.reshape(-1)
        if array.dtype.kind != "f" or is_picture(array.shape) or not 0 < len(true_rad) <= flat.size:
            return False
        windows = np.lib.stride_tricks.sliding_window_view(flat, len(true_rad))
        for first in np.flatnonzero((windows == true_rad.astype(array.dtype)).all(axis=1))[:1]:
            flat[first : first + len(true_rad)] = joints_rad
            return True
        return False


def _put(view: Array, images: Mapping[str, Array], camera: str) -> None:
    if camera not in images or np.shape(images[camera]) != view.shape:
        raise DesignError(
            f"a feed dropped or resized the frame of {camera}, so it has no place in `raw`: "
            f"keep it {view.shape}, or have the policy read `images`"
        )
    view[...] = images[camera]
