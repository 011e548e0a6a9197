"""A frozen pretrained encoder."""

import hashlib
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pytest_simgate.atomic import atomic_write
from pytest_simgate.cache import cache_root
from pytest_simgate.digests import array_sha256
from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.observation import Array

DEFAULT_ENCODER = "microsoft/resnet-18"
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class PretrainedEncoder:
    """The mean-pooled output of a Hugging Face vision model, given by name or as a folder.

    Features are cached by the frame's content, and the model loads only on a miss.
    """

    def __init__(self, name: str = DEFAULT_ENCODER) -> None:
        self._folder = Path(name) if Path(name).is_dir() else _download(name)
        digest = hashlib.sha256(Path(__file__).read_bytes())
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        digest.update(f"{version('torch')} {version('transformers')} {self._device}".encode())
        for path in sorted(self._folder.glob("*.*")):
            digest.update(path.read_bytes())
        self._cache = cache_root() / f"features-{digest.hexdigest()[:16]}"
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
        pixels = ((frame / 255 - _IMAGENET_MEAN) / _IMAGENET_STD).astype(np.float32)
        batch = torch.from_numpy(pixels[None]).permute(0, 3, 1, 2).to(self._device)
        with torch.inference_mode():
            hidden = self._model(batch)[0][0].cpu()
        is_feature_map = hidden.ndim == 3  # channels × height × width, or else tokens × channels
        return (hidden.mean((1, 2)) if is_feature_map else hidden.mean(0)).numpy()

    @cached_property
    def _model(self) -> Any:
        from transformers import AutoModel

        return AutoModel.from_pretrained(self._folder).eval().to(self._device)


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        for file in ("config.json", "model.safetensors"):
            cached = try_to_load_from_cache(name, file)
            path = cached if isinstance(cached, str) else hf_hub_download(name, file)
    except (OSError, ValueError) as error:
        raise SetupError(
            f"cannot get the encoder {name} ({error}): check the name and the connection to "
            "huggingface.co, or give --simgate-encoder a folder that holds the model"
        ) from None
    return Path(path).parent
