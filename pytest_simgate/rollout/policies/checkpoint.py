"""What a LeRobot checkpoint and its dataset state about themselves. LeRobot is not imported."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.policies.spec import LEROBOT, PolicySpec

_PLACEHOLDER = "observation.images.empty_camera_"  # which the policy fills itself


@dataclass(frozen=True)
class Camera:
    recorded_as: str  # its key in the dataset, which training may have renamed
    size_px: tuple[int, int] | None  # height and width, unless those are a base model's


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    cameras: dict[str, Camera]  # by the policy's key
    vectors: dict[str, int]  # the size of each other input
    reads_text: bool
    rate_hz: float | None
    units: str | None
    robot_type: str


def folder_of(spec: PolicySpec) -> Path:
    """The one with config.json, where `lerobot-train` saves it inside a step's folder."""
    given = Path(spec.target.removeprefix(LEROBOT)).expanduser()
    return given / "pretrained_model" if (given / "pretrained_model").is_dir() else given


def read_checkpoint(spec: PolicySpec) -> Checkpoint:
    folder = folder_of(spec)
    config, processor = _read(folder / "config.json"), _read(folder / "policy_preprocessor.json")
    if not config.get("input_features"):
        raise SetupError(
            f"{folder} has no config.json with input_features. Name a checkpoint's own folder, "
            "such as outputs/train/act/checkpoints/last. Fetch one from the Hub with "
            "`hf download REPO --local-dir FOLDER`"
        )
    if not processor:
        raise SetupError(
            f"{folder} has no policy_preprocessor.json, so its normalisation is unknown. Convert "
            "it with `python -m lerobot.processor.migrate_policy_normalization`"
        )
    steps = {step.get("registry_name"): step.get("config", {}) for step in processor["steps"]}
    renamed = steps.get("rename_observations_processor", {}).get("rename_map", {})
    training = _read(folder / "train_config.json")
    dataset = _dataset_folder(spec, training.get("dataset") or {})
    info = _read(dataset / "meta" / "info.json") if dataset else {}
    declared = _read(dataset / "simgate.json") if dataset else {}

    cameras, vectors = {}, {}
    recorded_as = {to: of for of, to in renamed.items()}
    for key, feature in config["input_features"].items():
        if feature["type"] != "VISUAL":
            vectors[key] = feature["shape"][-1]
        elif not key.startswith(_PLACEHOLDER):
            name = recorded_as.get(key, key)
            recorded = info.get("features", {}).get(name)
            # Fine-tuning under other names keeps the base model's shapes.
            shape = recorded["shape"] if recorded else None if renamed else feature["shape"]
            cameras[key] = Camera(name, shape and tuple(shape[1:] if shape[0] == 3 else shape[:2]))
    is_plain = not any(declared.get(key) for key in ("joints", "scales", "offsets_rad"))
    return Checkpoint(
        folder,
        cameras,
        vectors,
        reads_text="tokenizer_processor" in steps,
        rate_hz=spec.rate_hz or (training.get("env") or {}).get("fps") or info.get("fps"),
        units=declared.get("units") if is_plain else None,
        robot_type=info.get("robot_type") or "",
    )


def _dataset_folder(spec: PolicySpec, trained_on: dict[str, Any]) -> Path | None:
    """The one that the spec names, or else where LeRobot keeps the one it was trained on."""
    if spec.dataset:
        if not (Path(spec.dataset).expanduser() / "meta" / "info.json").is_file():
            raise SetupError(f"dataset={spec.dataset} has no meta/info.json: name its top folder")
        return Path(spec.dataset).expanduser()
    hub = os.environ.get("HF_HOME", "~/.cache/huggingface")
    home = Path(os.environ.get("HF_LEROBOT_HOME", f"{hub}/lerobot")).expanduser()
    if not (name := trained_on.get("repo_id")):
        return None
    places = [Path(trained_on["root"])] if trained_on.get("root") else []
    places += [home / name, *sorted(home.glob(f"hub/datasets--{name.replace('/', '--')}/*/*"))]
    places = [each / (trained_on.get("subfolder") or "") for each in places]
    return next((each for each in places if (each / "meta" / "info.json").is_file()), None)


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (ValueError, TypeError) as error:
        raise SetupError(f"cannot read {path}: {error}. Copy or download it again") from None
