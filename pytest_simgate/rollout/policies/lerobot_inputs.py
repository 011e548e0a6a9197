"""Matches what a checkpoint was trained on with what a simulator gives, or says why it cannot."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout import trees
from pytest_simgate.rollout.observation import Array, Observation, as_uint8
from pytest_simgate.rollout.policies.checkpoint import Checkpoint
from pytest_simgate.rollout.policies.contract import PolicyInput, resized
from pytest_simgate.rollout.policies.needs import have_one_aspect
from pytest_simgate.rollout.policies.spec import PolicySpec
from pytest_simgate.rollout.units import LEROBOT_REACH

STATE = "observation.state"
_UNNAMED = ("pixels", "observation", "observation.image")


def spec_for(
    spec: PolicySpec, checkpoint: Checkpoint, reach: Array | None, observation: Observation
) -> PolicySpec:
    """The spec, with the cameras and units that it leaves to the checkpoint."""
    if "calibrated_ranges_rad" in observation.facts and not checkpoint.rate_hz:
        raise SetupError(
            f"{checkpoint.folder} does not say at what rate it was trained. Declare rate_hz=30, or "
            "whatever its dataset's fps is, or name that dataset with dataset=FOLDER"
        )
    cameras = _cameras(spec, checkpoint, list(observation.images))
    has_joint_targets = "joint_limits_rad" in observation.facts
    units = _units(spec, checkpoint, reach) if has_joint_targets else spec.units
    return replace(spec, cameras=cameras, units=units)


def _cameras(spec: PolicySpec, checkpoint: Checkpoint, offered: list[str]) -> dict[str, str]:
    """The policy's key for each of the simulator's cameras that it reads."""
    names = {name: name.rpartition("/")[2] for name in offered} | dict(spec.cameras or {})
    wanted = checkpoint.cameras
    if len(wanted) == len(offered) == 1 and {*wanted, *offered} & {*_UNNAMED}:
        return dict(zip(offered, wanted, strict=True))
    found = {}
    for key, camera in wanted.items():
        spellings = {key, camera.recorded_as}
        spellings |= {each.rpartition(".")[2] for each in spellings}
        alike = [name for name, called in names.items() if called in spellings]
        chosen = [name for name in alike if name in (spec.cameras or {})] or alike
        # A base model's spare camera, which no dataset's was renamed to, stays empty.
        is_spare = camera.recorded_as == key and any(k != c.recorded_as for k, c in wanted.items())
        if len(chosen) == 1:
            found[chosen[0]] = key
        elif chosen or not is_spare:
            raise SetupError(
                f"{checkpoint.folder} reads the camera {camera.recorded_as}, and the task's are "
                f"{', '.join(offered) or 'none'}. Say which one that is, as in cameras="
                f"{next(iter(offered), 'NAME')}:{camera.recorded_as.rpartition('.')[2]}"
            )
    return found


def _units(spec: PolicySpec, checkpoint: Checkpoint, reach: Array | None) -> str:
    """A checkpoint names no units, but the range of its actions rules some out."""
    possible = ["radians", "degrees", "lerobot", "lerobot_degrees"]
    if reach is not None and reach.max() <= 2 * np.pi:
        possible = ["radians"]
    elif reach is not None:
        possible = ["degrees", "lerobot_degrees"] + ["lerobot"] * int(reach.max() <= LEROBOT_REACH)
        if checkpoint.robot_type.endswith("_follower"):  # recorded by LeRobot itself
            possible.remove("degrees")
    trained = "" if reach is None else f" Its actions reached {reach.max():.4g} in training."
    if stated := spec.units if "units" in spec.given else checkpoint.units:
        if spec.check_units and stated not in possible:
            raise SetupError(
                f"{checkpoint.folder} cannot be in units={stated}.{trained} Declare one of "
                f"{', '.join(possible)}, or else check_units=false"
            )
        return stated
    if len(possible) > 1:
        raise SetupError(
            f"{checkpoint.folder} does not say what units its joints are in.{trained} Declare "
            f"units= one of {', '.join(possible)}. LeRobot 0.4.4 and later record an SO-101 in "
            "lerobot_degrees, and earlier releases in lerobot"
        )
    return possible[0]


def inputs_of(spec: PolicySpec, checkpoint: Checkpoint, handed: PolicyInput) -> dict[str, Any]:
    if checkpoint.reads_text and not handed.task:
        raise SetupError(
            f"{checkpoint.folder} reads an instruction, and this task gives none: declare the one "
            "that it was trained on, as in task=pick+up+the+cube"
        )
    frames = {key: _frame(spec, checkpoint, key, handed.images[key]) for key in handed.images}
    vectors = {key: _vector(checkpoint, key, handed) for key in checkpoint.vectors}
    return {**frames, **vectors, "task": handed.task}


def _frame(spec: PolicySpec, checkpoint: Checkpoint, key: str, frame: Array) -> Array:
    if spec.image_size:
        return as_uint8(frame)
    if not (size_px := checkpoint.cameras[key].size_px):
        raise SetupError(
            f"{checkpoint.folder} keeps its base model's frame sizes, so those it was trained on "
            "are unknown. Declare them, as in image_size=480x640, or name its dataset=FOLDER"
        )
    if not have_one_aspect(size_px, frame.shape):
        height, width = size_px
        raise SetupError(
            f"{checkpoint.folder} was trained on {key} at {height}x{width} (height first), and the "
            f"task draws {frame.shape[0]}x{frame.shape[1]}. Build the task with cameras of that "
            f"aspect, or declare image_size={height}x{width} to have its frames stretched"
        )
    return resized(as_uint8(frame), size_px)


def _vector(checkpoint: Checkpoint, key: str, handed: PolicyInput) -> Array:
    size, found = checkpoint.vectors[key], handed.state if key == STATE else None
    names = (key, "agent_pos" if key == STATE else key.removeprefix("observation."))
    # Reading `raw` draws every camera, so it is spared where `state` is all the numbers there are.
    is_all = handed.source is not None and handed.source.numbers(handed) is not None
    if not (is_all and handed.state.size == size and list(checkpoint.vectors) == [STATE]):
        raw = handed.raw if isinstance(handed.raw, Mapping) else {}
        found = next((trees.as_array(raw[name]) for name in names if name in raw), found)
    if found is None or found.size != size:
        raise SetupError(
            f"{checkpoint.folder} reads {size} numbers as {key}, and the task gives "
            f"{0 if found is None else found.size}. Wrap its environment so that its observation "
            f"holds them under {names[1]!r}"
        )
    return found.astype(np.float32).ravel()
