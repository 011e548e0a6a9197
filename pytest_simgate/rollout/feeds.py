"""Feeds: each changes one camera's pixels on their way to the policy, and nothing else."""

import zlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pytest_simgate.errors import unknown
from pytest_simgate.rollout.observation import Array, Frames, Observation


class CameraFeed:
    """Hands the frame on unchanged. A subclass overrides `frame`, which runs only if it is read."""

    def __init__(self, camera: str) -> None:
        self.camera = camera

    def __call__(self, observation: Observation) -> Observation:
        images = observation.images
        if self.camera not in images:
            raise unknown("camera", self.camera, images)
        makers = {name: partial(images.__getitem__, name) for name in images}
        makers[self.camera] = partial(self.frame, observation)
        return replace(observation, images=Frames(makers))

    def frame(self, observation: Observation) -> Array:
        return observation.images[self.camera]


class Blackout(CameraFeed):
    """A black frame. The camera renders once, to learn its size."""

    _black: Array | None = None

    def frame(self, observation: Observation) -> Array:
        if self._black is None:
            self._black = np.zeros_like(super().frame(observation))
        return self._black.copy()


class Freeze(CameraFeed):
    """The frame from reset, throughout."""

    _first: Array | None = None

    def reset(self, seed: int) -> None:
        self._first = None

    def __call__(self, observation: Observation) -> Observation:
        if self._first is None:  # now, in case the policy does not look until later
            self._first = super().frame(observation).copy()
        return super().__call__(observation)

    def frame(self, observation: Observation) -> Array:
        assert self._first is not None
        return self._first.copy()


class ArmBlur(CameraFeed):
    """Gaussian blur inside the arm's mask only, normalised so that no background leaks in."""

    def __init__(self, camera: str, sigma_px_at_640: float = 8.0) -> None:
        super().__init__(camera)
        self._sigma_px_at_640 = sigma_px_at_640
        self.coverage: list[float] = []  # the mask's share of each frame of this episode

    def reset(self, seed: int) -> None:
        self.coverage = []

    def frame(self, observation: Observation) -> Array:
        if self.camera not in observation.arm_masks:
            raise unknown("masked camera", self.camera, observation.arm_masks)
        frame, mask = super().frame(observation).copy(), observation.arm_masks[self.camera]
        self.coverage.append(float(mask.mean()))
        if mask.any():
            from scipy.ndimage import gaussian_filter  # slow to import

            sigma_px = self._sigma_px_at_640 * frame.shape[1] / 640
            rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
            box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            inside = mask[box]
            layers = np.dstack([frame[box] * inside[..., None], inside]).astype(np.float32)
            blurred = gaussian_filter(layers, (sigma_px, sigma_px, 0), mode="constant")[inside]
            colours = blurred[:, :3] / blurred[:, 3:]
            frame[box][inside] = colours if frame.dtype.kind == "f" else np.rint(colours)
        return frame


class Redraw(CameraFeed):
    """The frame as `draw(camera)` gives it, so that only this camera can carry an effect."""

    def __init__(self, camera: str, draw: Callable[[str], Array]) -> None:
        super().__init__(camera)
        self._draw = draw

    def frame(self, observation: Observation) -> Array:
        return self._draw(self.camera)


class Witness:
    """Placed last, keeps a checksum of each frame handed over: proof that a treatment applied."""

    def __init__(self) -> None:
        self.checksums: dict[str, list[int]] = defaultdict(list)

    def reset(self, seed: int) -> None:
        self.checksums.clear()

    def __call__(self, observation: Observation) -> Observation:
        for camera, frame in observation.images.items():
            self.checksums[camera].append(zlib.crc32(frame.tobytes()))
        return observation
