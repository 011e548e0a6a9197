"""Converts observations to what a policy declared, and checks and converts what it answers."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from pytest_simgate.errors import DesignError, unknown
from pytest_simgate.rollout.drivers import action_limits
from pytest_simgate.rollout.observation import Array, Frames, Observation
from pytest_simgate.rollout.policies import wire
from pytest_simgate.rollout.policies.errors import PolicyError
from pytest_simgate.rollout.policies.spec import PolicySpec
from pytest_simgate.rollout.trees import as_array, copied
from pytest_simgate.rollout.units import UNITS, from_radians, to_radians

# A first target this far from the arm, or outside its range, is more likely a unit than a plan.
SUSPECT_RAD = 0.5


@dataclass(frozen=True)
class PolicyInput(Observation):
    # float32: the joint angles in the declared units, or an environment's own state vector
    state: Array = field(kw_only=True)
    seed: int = field(kw_only=True)  # for this answer's noise. Each question of an episode has one

    def detached(self, *, with_raw: bool) -> "PolicyInput":
        """For another process, which cannot draw."""
        source = _Packed(wire.dumps(self.raw) if with_raw else None)
        return replace(self, images=dict(self.images), arm_masks={}, source=source)


@dataclass(frozen=True)
class _Packed:
    """Opened only if it is read, since it may hold tensors that the policy's Python lacks."""

    packed: bytes | None

    def raw(self, handed: Observation) -> object:
        if self.packed is None:
            raise DesignError("with cameras=, another process is sent no `raw`: read `images`")
        return pickle.loads(self.packed)

    def numbers(self, handed: Observation) -> None:
        return None


@dataclass(frozen=True)
class _Copying:
    """`raw` is the environment's own, whatever cameras and sizes the policy declared."""

    observation: Observation

    def raw(self, handed: Observation) -> object:
        return copied(self.observation.raw)

    def numbers(self, handed: Observation) -> Array | None:
        source = self.observation.source
        return source.numbers(self.observation) if source else None


def policy_input(spec: PolicySpec, observation: Observation, seed: int) -> PolicyInput:
    """Arrays are copies, so a policy that works in place changes nothing outside itself."""
    names = {name: name for name in observation.images} if spec.cameras is None else spec.cameras
    for camera in names:
        if camera not in observation.images:
            raise unknown("camera", camera, observation.images)
    source = _Copying(observation)
    images = {to: partial(_image, spec, observation, of) for of, to in names.items()}
    if spec.units != "radians":
        state = from_radians(observation.joints_rad, spec.units, _ranges_rad(observation))
    else:
        numbers = source.numbers(observation)
        state = observation.joints_rad if numbers is None else numbers
    return PolicyInput(
        joints_rad=observation.joints_rad.copy(),
        images={to: make() for to, make in images.items()} if spec.is_server else Frames(images),
        arm_masks=observation.arm_masks,
        facts=observation.facts,
        task=observation.task if spec.task is None else spec.task,
        source=source,
        state=state.astype(np.float32),
        seed=seed,
    )


def _ranges_rad(observation: Observation) -> Array | None:
    facts = observation.facts
    return facts.get("calibrated_ranges_rad", facts.get("joint_limits_rad"))


def _image(spec: PolicySpec, observation: Observation, camera: str) -> Array:
    image = observation.images[camera]
    if spec.image_size:
        image = resized(image, spec.image_size)
    if spec.layout == "chw":
        image = image.transpose(2, 0, 1)
    if spec.pixels == "float":
        return image.astype(np.float32, order="C") / 255
    return image if spec.is_server else image.copy()


def resized(image: Array, size_px: tuple[int, int]) -> Array:
    if size_px == image.shape[:2]:
        return image
    from PIL import Image  # which a policy's own environment may lack

    return np.asarray(Image.fromarray(image).resize(size_px[::-1], Image.Resampling.BILINEAR))


def checked_actions(
    spec: PolicySpec, answer: object, observation: Observation, *, first_step: bool
) -> Array:
    """The answer as a chunk in the simulator's units."""
    limits_rad = observation.facts.get("joint_limits_rad")
    limits = action_limits(observation)
    chunk = _chunk(spec, answer, None if limits is None else len(limits))
    if limits_rad is None and spec.units != "radians":
        raise DesignError(
            f"units={spec.units} converts joint targets, but this simulator's actions are not "
            "declared as such (no joint_limits_rad among its facts); leave the option out"
        )
    if first_step and spec.check_units and limits_rad is not None:
        _check_units(spec.units, chunk[0], observation, np.asarray(limits_rad))
    if spec.units == "radians":
        return chunk
    return to_radians(chunk, spec.units, _ranges_rad(observation))


def numbers_in(spec: PolicySpec, answer: object) -> Array:
    if isinstance(answer, Mapping):
        if spec.action_key not in answer:
            raise PolicyError(
                f"the policy's answer has no {spec.action_key!r}, only {list(answer)}; "
                "declare action_key=NAME"
            )
        answer = answer[spec.action_key]
    try:
        actions = np.array(as_array(answer) if hasattr(answer, "detach") else answer, ndmin=1)
    except (ValueError, TypeError, RuntimeError) as error:
        raise PolicyError(f"the policy's answer is not an array: {error}") from error
    if actions.dtype.kind not in "fiu":
        raise PolicyError(f"the policy answered with {type(answer).__name__}, not with numbers")
    return actions


def _chunk(spec: PolicySpec, answer: object, width: int | None) -> Array:
    actions = numbers_in(spec, answer)
    if actions.ndim not in (1, 2) or not actions.size or width not in (None, actions.shape[-1]):
        size = width or "size"
        raise PolicyError(
            f"the policy answered with shape {actions.shape}; "
            f"expected one action ({size},) or a chunk (ticks, {size}), with no batch axis"
        )
    chunk = actions.reshape(-1, actions.shape[-1])[: spec.chunk]
    if np.count_nonzero(np.isfinite(chunk)) < chunk.size:  # several times faster than `all`
        row, column = np.argwhere(~np.isfinite(chunk))[0]
        raise PolicyError(
            f"the policy answered {chunk[row, column]} in action {row}, entry {column}"
        )
    return chunk


def _check_units(declared: str, action: Array, observation: Observation, limits_rad: Array) -> None:
    joints_rad, ranges_rad = observation.joints_rad, _ranges_rad(observation)
    targets_rad = {units: to_radians(action, units, ranges_rad) for units in UNITS}
    away_rad = {units: np.abs(rad - joints_rad).max() for units, rad in targets_rad.items()}
    nearest = min(away_rad, key=away_rad.__getitem__)
    outside_rad = np.abs(targets_rad[declared] - targets_rad[declared].clip(*limits_rad.T)).max()
    if away_rad[declared] > max(SUSPECT_RAD, 4 * away_rad[nearest]):
        likely = f"it is {away_rad[nearest]:.2f} rad away as {nearest}: declare units={nearest}"
    elif outside_rad > SUSPECT_RAD:
        likely = f"it is outside the joint limits: declare units= one of {', '.join(UNITS)}"
    else:
        return
    raise PolicyError(
        f"likely wrong units: read as {declared}, the first action {action.round(2)} is "
        f"{away_rad[declared]:.2f} rad from the arm, and {likely}. Actions are absolute joint "
        "targets; if this one is meant, declare check_units=false"
    )
