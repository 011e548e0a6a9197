"""Matches what a checkpoint was trained on with what a simulator gives, or says why it cannot."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_simgate.errors import SetupError, unknown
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
    wanted = checkpoint.cameras
    free = {name: {name, name.rpartition("/")[2]} for name in offered}
    keys = {
        key: {form for name in (key, each.recorded_as) for form in (name, name.rpartition(".")[2])}
        for key, each in wanted.items()
    }
    found = {}
    for name, called in (spec.cameras or {}).items():
        found[_only(name, free, "camera")] = _only(called, keys, "checkpoint camera")
    if len(keys) == len(free) == 1 and {*keys, *free} & {*_UNNAMED}:
        return found | dict(zip(free, keys, strict=True))
    for key, spellings in list(keys.items()):
        if len(alike := [name for name in free if free[name] & spellings]) == 1:
            found[alike[0]] = key
            del free[alike[0]], keys[key]
    # A base model's spare camera, which no dataset's was renamed to, stays empty.
    renamed = [key for key, each in wanted.items() if each.recorded_as != key]
    for key in (each for each in keys if each in renamed or not renamed):
        name = wanted[key].recorded_as
        raise SetupError(
            f"{checkpoint.folder} reads the camera {name}, and the task's are "
            f"{', '.join(offered) or 'none'}. Say which one that is, as in cameras="
            f"{next(iter(free), 'NAME')}:{name.rpartition('.')[2]}"
        )
    return found


def _only(spelling: str, among: dict[str, set[str]], kind: str) -> str:
    """Takes the one that is spelt so out of `among`."""
    if len(alike := [name for name in among if spelling in among[name]]) != 1:
        raise SetupError(f"in cameras=, {unknown(kind, spelling, among)}")
    del among[alike[0]]
    return alike[0]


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
