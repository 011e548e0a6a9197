"""Scores a frame by how far it lies from real footage. Honesty is the AUROC of these scores."""

import random
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageOps

from pytest_simgate.errors import SetupError
from pytest_simgate.honesty.poses import Pose, poses
from pytest_simgate.rollout.observation import Array, as_uint8

Encoder = Callable[[Array], Array]  # a batch of uint8 RGB frames, to a row for each
NEIGHBOURS = 5
FRAME_PX = 224


class Judge:
    def __init__(
        self, encoder: Encoder, lengths: Sequence[int], real_frame: Callable[[Pose], Array]
    ) -> None:
        self._encoder, self._lengths, self.real_frame = encoder, lengths, real_frame
        self._references: dict[str, Array] = {}

    def pose(self, index: int, phase: str, pool: str = "held_out") -> Pose:
        return poses(self._lengths, phase, pool)[index]

    def distance(self, frame: Array, phase: str) -> float:
        """The mean cosine distance to the nearest reference frames of the same phase."""
        similarity = (self._reference(phase) * self.feature(frame)).sum(axis=1)
        return float(1 - np.sort(similarity)[-NEIGHBOURS:].mean())

    def _reference(self, phase: str) -> Array:
        if phase not in self._references:
            pool = poses(self._lengths, phase, "reference")
            # Each worker takes its own order, so that together they fill a cold cache only once.
            shuffled = random.Random().sample(pool, len(pool))
            features = {pose: self.feature(self.real_frame(pose)) for pose in shuffled}
            self._references[phase] = np.array([features[pose] for pose in pool])
        return self._references[phase]

    def feature(self, frame: Array) -> Array:
        feature = np.asarray(self._encoder(squared(frame)[None]), float).ravel()
        if not np.isfinite(feature).all():
            raise SetupError("the encoder gave a feature that is not finite: see --simgate-encoder")
        return feature / (np.linalg.norm(feature) or 1)


def squared(frame: Array) -> Array:
    """The middle of the frame at one size, so that neither shape nor size gives it away."""
    return np.array(ImageOps.fit(Image.fromarray(as_uint8(frame)), (FRAME_PX, FRAME_PX)))
