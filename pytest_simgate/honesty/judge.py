"""Scores a frame by how far it lies from real footage. Fakeness is the AUROC of these scores.

A frame is cut to its middle square at 224 px. Its feature is a frozen encoder's mean-pooled output,
normalised, and its score is the mean cosine distance to its 5 nearest reference frames. Intervals
resample whole episodes.

Footage is split by episode, in order. The first 40% are the reference (150 frames at 30–70% of an
episode, and 40 at reset), the next 12% calibration (50), and the rest are held out (100 and 48).

- Calibration against held-out footage should read near 0.5. If its point is above 0.65, the
  instrument is invalid and the screen stops.
- An AUROC of 0.995 or more is saturated, and never enters a slope.
- AUROC cannot measure where W0 reads 0.895 or more, as against footage of another rig, or where W0
  or calibration reads under 0.35, as when the light changed during filming. Feeds are then ordered
  by mean distance. Unless W3 is shown to be farther than W0, and W4 nearer, `F-looks` takes the
  place of `F-live`.
- With `F-live` comes the payload: the slope of the metric on AUROC, times the span from W0's AUROC
  in manipulation to its AUROC at reset. W1 stays out of the slope. None is given unless AUROC can
  measure and reset looks more real than manipulation.
- A model runs in float32 behind its own image processor, which a folder must hold too
  (`processor.save_pretrained(folder)`). ResNet, ViT, DINOv2, MAE, CLIP and SigLIP work. The
  processor of the default, `microsoft/resnet-18`, crops 6% off each side, so that border is not
  scored.
"""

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
