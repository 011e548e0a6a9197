"""A frozen pretrained encoder."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from pytest_simgate.atomic import atomic_write
from pytest_simgate.cache import cache_root
from pytest_simgate.digests import array_sha256, file_sha256, short_sha256
from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.observation import Array

DEFAULT_ENCODER = "microsoft/resnet-18"
_LIBRARIES = ("torch", "transformers", "pillow")


class PretrainedEncoder:
    """The mean-pooled output of a Hugging Face vision model, given by name or as a folder.

    Frames go through the model's own image processor. Features are cached by the frame's content,
    and the model loads only on a miss.
    """

    def __init__(self, name: str = DEFAULT_ENCODER) -> None:
        self._name, self._device = name, "cuda" if torch.cuda.is_available() else "cpu"
        with self._explained():
            self._commit = None if Path(name).is_dir() else _commit_of(name)
        files = [Path(__file__), *sorted(path for path in Path(name).glob("*") if path.is_file())]
        parts = [self._commit, self._device, *map(version, _LIBRARIES), *map(file_sha256, files)]
        self._cache = cache_root() / f"features-{short_sha256(parts)}"
        self._cache.mkdir(parents=True, exist_ok=True)

    def __call__(self, frames: Array) -> Array:
        return np.array([self._feature(frame) for frame in frames])

    def _feature(self, frame: Array) -> Array:
        path = self._cache / f"{array_sha256(frame)[:32]}.npy"
        if not path.exists():
            with atomic_write(path) as file:
                np.save(file, self._encode(frame))
        return np.load(path)

    def _encode(self, frame: Array) -> Array:
        # One frame on one thread, since batch size and threads both change the last bits.
        torch.set_num_threads(1)
        inputs = self._processor(Image.fromarray(frame), return_tensors="pt").to(self._device)
        model = self._model
        with torch.inference_mode(), torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)  # MAE shuffles its patches, which also changes the last bits
            hidden = model(**inputs).last_hidden_state[0].cpu()
        is_feature_map = hidden.ndim == 3  # channels × height × width, or else tokens × channels
        return (hidden.mean((1, 2)) if is_feature_map else hidden.mean(0)).numpy()

    @cached_property
    def _processor(self) -> Any:
        from transformers import AutoImageProcessor

        with self._explained():
            # Left to choose, it resizes otherwise wherever torchvision happens to be installed.
            return AutoImageProcessor.from_pretrained(
                self._name, revision=self._commit, backend="pil"
            )

    @cached_property
    def _model(self) -> Any:
        from transformers import AutoModel

        with self._explained():
            model, loading = AutoModel.from_pretrained(
                self._name, revision=self._commit, dtype=torch.float32, output_loading_info=True
            )
        # A classifier's checkpoint has no pooler, whose output is not read.
        if unset := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
            raise SetupError(
                f"the encoder {self._name} has no weights for {unset[0]} and {len(unset) - 1} "
                "more, which would be random: give --simgate-encoder a whole model"
            )
        if hasattr(model.config, "mask_ratio"):
            model.config.mask_ratio = 0.0  # or MAE would see a random quarter of the frame
        return getattr(model, "vision_model", model).eval().to(self._device)  # CLIP has two towers

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            raise SetupError(
                f"cannot load the encoder {self._name} ({error}): check the name and the "
                "connection, or give --simgate-encoder a folder into which a vision model and "
                "its image processor were both saved with save_pretrained"
            ) from None


def _commit_of(name: str) -> str:
    """The one first downloaded, so that scores stay put and a warm run needs no network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, "config.json")
    path = cached if isinstance(cached, str) else hf_hub_download(name, "config.json")
    return Path(path).parent.name
