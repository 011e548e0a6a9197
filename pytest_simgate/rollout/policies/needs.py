"""The rate and the frames that a policy was trained on, which its simulator must match."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from pytest_simgate.errors import DesignError
from pytest_simgate.rollout.policies.checkpoint import read_checkpoint
from pytest_simgate.rollout.policies.spec import PolicySpec


class Needs(NamedTuple):
    """None where no policy says."""

    rate_hz: float | None = None
    frame_px: tuple[int, int] | None = None  # height and width


def needs_of(specs: Iterable[PolicySpec]) -> Needs:
    """Of policies that share a task. The frame is the largest that any asks for."""
    rates_hz, frames_px = set(), list[tuple[int, int]]()
    for spec in specs:
        checkpoint = read_checkpoint(spec) if spec.is_lerobot else None
        rates_hz.add(checkpoint.rate_hz if checkpoint else spec.rate_hz)
        stated = [each.size_px for each in checkpoint.cameras.values()] if checkpoint else []
        frames_px += filter(None, [spec.image_size] if spec.image_size else stated)
    stated_hz = sorted(filter(None, rates_hz))
    if len(stated_hz) > 1:
        raise DesignError(
            f"one task cannot run at both {stated_hz[0]:g} and {stated_hz[1]:g} Hz: compare "
            "policies that were trained at one rate"
        )
    if odd := [each for each in frames_px if not have_one_aspect(each, frames_px[0])]:
        raise DesignError(
            f"one task cannot draw frames of both {_shown(frames_px[0])} and {_shown(odd[0])}: "
            "give each policy an image_size of one aspect"
        )
    return Needs(next(iter(stated_hz), None), max(frames_px, default=None))


def have_one_aspect(one_px: tuple[int, ...], other_px: tuple[int, ...]) -> bool:
    """To within the rounding of a side to whole pixels."""
    return math.isclose(one_px[0] * other_px[1], one_px[1] * other_px[0], rel_tol=0.02)


def _shown(size_px: tuple[int, int]) -> str:
    return "x".join(map(str, size_px))
