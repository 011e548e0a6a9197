"""What a policy is handed at a replan."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.errors import DesignError
from pytest_simgate.rollout import trees

Array = NDArray[Any]

_UNSETTLED: "WeakValueDictionary[int, Frames]" = WeakValueDictionary()


class Frames(Mapping[str, Any]):
    """Pictures by camera name, each made on first use so that an unread camera costs nothing."""

    def __init__(self, makers: Mapping[str, Callable[[], Any]]) -> None:
        self._makers = dict(makers)
        self._made: dict[str, Any] = {}
        if makers:
            _UNSETTLED[id(self)] = self

    def __getitem__(self, camera: str) -> Any:
        if camera not in self._made:
            self._made[camera] = self._makers[camera]()
        return self._made[camera]

    def __contains__(self, camera: object) -> bool:
        return camera in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a copy, or another process, cannot draw

    def settle(self) -> None:
        """Make what is still unread. A failure waits for whoever reads that picture."""
        for camera in self._makers:
            try:
                self[camera]
            except Exception as error:
                self._makers[camera] = partial(_raise, error)

    def as_read(self, error: Exception) -> "Frames":
        """A copy that can be kept for nothing: an unread picture raises `error`."""
        kept = Frames({camera: partial(_raise, error) for camera in self._makers})
        kept._made = dict(self._made)
        return kept


def settle_frames() -> None:
    """Call before a simulator moves: frames that someone has kept must show their own tick."""
    while _UNSETTLED:
        _UNSETTLED.popitem()[1].settle()


def _raise(error: Exception) -> None:
    raise error


def as_uint8(frame: Array) -> Array:
    """Floats run from 0 to 1."""
    if frame.dtype.kind == "f" and frame.max() <= 1:
        frame = frame * 255
    return frame if frame.dtype == np.uint8 else frame.round().clip(0, 255).astype(np.uint8)


class Source(Protocol):
    """The environment's own observation. Each answer shows the frames and joints of `handed`."""

    def raw(self, handed: "Observation") -> Any: ...

    def numbers(self, handed: "Observation") -> Array | None:
        """All but the frames, end to end, or None where the joint angles stand for them."""


@dataclass(frozen=True, init=False)
class Observation:
    """One tick of an episode, as a policy or a feed gets it.

    A camera is one frame of height × width × 3 or 3 × height × width, in bytes or floats. A grey
    frame or a stack of frames is none, so make those inside the policy and not in a wrapper. A
    frame is drawn only when it is read, and one that is kept still shows its own tick later.

    A policy that a protocol or `load_policy` loads also gets `state` and `seed`. `state` is the
    joint angles in its declared units for a ManiSkill or robosuite task with cameras, and otherwise
    every number that is not a picture. `seed` is for this answer's noise, and follows from the
    episode's.

    Args:
        joints_rad: The angles of the driven joints, or none where the engine cannot tell them.
        images: Each colour frame, upright, as height × width × 3. ManiSkill's and robosuite's
            cameras keep their names. Any other goes by its key, such as `pixels/top`.
        arm_masks: For each camera, true on the robot.
        facts: Ground truth, for scripted policies: the numbers in `info`, and the limits.
        task: The environment's `instruction`, if it has one.
        source: What gives `raw` when it is read. A Simulator of your own leaves it out.
        raw: What the environment's `reset` or `step` returned, with the same nesting, types and
            batch axis. A frame or joint angle that a feed changed is changed here too. Depth, point
            clouds, segmentation and features never are. Reading it reads every camera in it.
    """

    joints_rad: Array
    images: Mapping[str, Array]
    arm_masks: Mapping[str, Array]
    facts: Mapping[str, Any]
    task: str
    source: Source | None

    # `raw` is no field, since `dataclasses.replace` would then draw it and carry it past a feed.
    def __init__(
        self,
        joints_rad: Array,
        images: Mapping[str, Array] | None = None,
        arm_masks: Mapping[str, Array] | None = None,
        facts: Mapping[str, Any] | None = None,
        task: str = "",
        source: Source | None = None,
        *,
        raw: Any = None,
    ) -> None:
        images = {} if images is None else images
        vars(self).update(
            joints_rad=joints_rad,
            images=images,
            arm_masks={} if arm_masks is None else arm_masks,
            facts={} if facts is None else facts,
            task=task,
            source=source if raw is None else _Given(raw, images),
        )

    @cached_property
    def raw(self) -> Any:
        return self.source.raw(self) if self.source else None


class _Given:
    """What a simulator or a feed passed as `raw`. Its frames are known only by identity."""

    def __init__(self, tree: Any, images: Mapping[str, Array]) -> None:
        self._tree, self._images = tree, images

    def raw(self, handed: Observation) -> Any:
        ours = () if handed.images is self._images else self._images.items()
        swaps = {
            id(frame): handed.images[camera]
            for camera, frame in ours
            if not np.array_equal(handed.images[camera], frame)
        }
        if swaps.keys() - {id(leaf) for _, leaf in trees.leaves(self._tree)}:
            raise DesignError(
                "a feed changed a frame that cannot be found in `raw`, so the policy would not see "
                "it: build `raw` from the very arrays in `images`"
            )
        return trees.mapped(self._tree, lambda _, leaf: swaps.get(id(leaf), leaf))

    def numbers(self, handed: Observation) -> None:
        return None


def correlation(one: Array, other: Array) -> float:
    """Of two pictures, value by value. Zero if either is blank."""
    pair = [each.ravel().astype(float) for each in (one, other)]
    return float(np.corrcoef(pair)[0, 1]) if all(each.std() for each in pair) else 0.0
