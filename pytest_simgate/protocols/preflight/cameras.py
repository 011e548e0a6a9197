"""Do the cameras show the scene, and does every switch do something?"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pytest_simgate.protocols.preflight.bench import (
    Bench,
    clip,
    frames_of,
    watch,
)
from pytest_simgate.protocols.preflight.probe import Facts, Probe, under
from pytest_simgate.protocols.preflight.subject import CAMERA
from pytest_simgate.rollout.drivers import Idle
from pytest_simgate.rollout.episode import run_episode
from pytest_simgate.rollout.observation import Array, as_uint8

BLANK_LEVELS = 2  # a frame whose pixels spread less is blank
CHANGE_LEVELS = 5
MIN_ARM_PIXELS = 50


class FramesAreUsable(Probe):
    """Every camera gives frames of any size that was promised, not blank and unlike the others'."""

    needs = "frames in the observation"

    def measure(self, bench: Bench) -> Facts:
        simulator = bench.use()
        run_episode(simulator, Idle(), bench.seed, max_ticks=bench.whole_ticks)
        last_frames = frames_of(simulator)
        run_episode(simulator, Idle(), bench.seed, max_ticks=1)
        frames = frames_of(simulator)
        if not frames and not bench.subject.cameras:
            return {}
        bench.pictures |= frames
        copies = [np.array_equal(*pair) for pair in combinations(frames.values(), 2)]
        facts = {"missing": max(bench.subject.cameras - len(frames), 0), "copies": sum(copies)}
        facts["promised_px"] = bench.subject.image_px or 0
        for name, frame in frames.items():
            facts |= {
                f"height_px/{name}": frame.shape[0],
                f"width_px/{name}": frame.shape[1],
                f"uint8_rgb/{name}": frame.dtype == np.uint8 and frame.shape[2] == 3,
                f"spread_levels/{name}": min(
                    as_uint8(each).std(axis=(0, 1)).max() for each in (frame, last_frames[name])
                ),
            }
        return facts

    def describe(self, facts: Facts) -> str:
        names = under("height_px", facts)
        sizes = (f"{n} {facts[f'width_px/{n}']}×{facts[f'height_px/{n}']}" for n in names)
        return ", ".join(sizes) or "no frames"

    def problems(self, facts: Facts) -> Iterator[str]:
        if facts["missing"]:
            yield (
                "A camera is missing. Likely cause: the observation mode leaves it out. "
                "Remedy: ask for it in the environment's arguments."
            )
        if facts["copies"]:
            yield (
                "Two cameras give the same bytes. Likely cause: they share a name or a buffer. "
                "Remedy: give each its own."
            )
        for name, is_rgb in under("uint8_rgb", facts).items():
            size_px = facts[f"height_px/{name}"], facts[f"width_px/{name}"]
            if (side_px := facts["promised_px"]) and (not is_rgb or size_px != (side_px, side_px)):
                yield (
                    f"{name} is not {side_px}×{side_px}×3 uint8. Likely cause: the "
                    "default size, or a wrapper that prepares frames for a network. Remedy: set "
                    "the size in the environment's arguments, and leave the rest to the policy."
                )
            elif facts[f"spread_levels/{name}"] < BLANK_LEVELS:
                yield (
                    f"{name} is blank as an episode starts or ends. Likely cause: it is inside a "
                    "link, faces away or has no light. Remedy: check its pose and near plane "
                    "against the attached frame."
                )


@dataclass(frozen=True)
class FramesRespondToLight(Probe):
    """Switching the lights off changes every camera's frame, and the arm's own pixels in it."""

    share: float
    needs = "frames, and lights that can be switched off"

    def measure(self, bench: Bench) -> Facts:
        simulator = bench.use()
        idle = Idle()
        _, lit = watch(simulator, idle, bench.seed, 2, lambda: frames_of(simulator))
        masks, action = dict(simulator.observe().arm_masks), idle(simulator.observe())[0]
        if not lit[-1] or not simulator.engine.switch_lights_off():
            return {}
        simulator.step(action)
        facts = {}
        for name, dark in frames_of(simulator).items():
            bench.pictures[f"{name}, lights off"] = dark
            # Two lit frames show what changes anyway, such as noise or a settling object.
            before, last = lit[-2][name], lit[-1][name]
            changed = _changed(last, dark) & ~_changed(before, last)
            facts[name] = changed.mean()
            if (mask := masks.get(name)) is not None and mask.sum() >= MIN_ARM_PIXELS:
                facts[f"the arm in {name}"] = changed[mask].mean()
        bench.close()  # its lights stay off
        return facts

    def describe(self, facts: Facts) -> str:
        return "pixels changed: " + ", ".join(f"{name} {facts[name]:.0%}" for name in facts)

    def problems(self, facts: Facts) -> Iterator[str]:
        if unlit := [name for name in facts if facts[name] < self.share]:
            yield (
                f"Lights change under {self.share:.0%} of {' and '.join(unlit)}. Likely cause: a "
                "stale frame, or NaN normals, which ManiSkill's `minimal` shader gives on "
                "lavapipe for meshes without UVs. Remedy: shade those flat, or use `default`."
            )


class SwitchesDoSomething(Probe):
    """No switch, and no choice of camera, gives the same bytes as its alternative."""

    needs = "a switch"

    def measure(self, bench: Bench) -> Facts:
        switches = bench.subject.switches
        if not switches:
            return {}
        base, again = (clip(bench.build(), bench.seed) for _ in range(2))
        if base != again:
            return {"repeats": False}
        facts, clips = {"repeats": True}, {}
        for name in switches:
            simulator = bench.build(name)
            clips[name] = clip(simulator, bench.seed)
            if ":" not in name:
                facts[f"acts/{name}"] = clips[name] != base
                bench.pictures |= {f"{n}, {name}": f for n, f in frames_of(simulator).items()}
        for first, second in combinations((name for name in switches if ":" in name), 2):
            group, _, choice = second.partition(":")
            if first.startswith(f"{group}:"):
                one, other = clips[first], clips[second]
                acts = one.frames != other.frames if group == CAMERA else one != other
                facts[f"acts/{first} against {choice}"] = acts
        return facts

    def describe(self, facts: Facts) -> str:
        acting = [name for name, acts in under("acts", facts).items() if acts]
        return f"bytes change with {', '.join(acting) or 'none'}"

    def problems(self, facts: Facts) -> Iterator[str]:
        if not facts["repeats"]:
            yield (
                "Two builds differ with no switch set, so any switch would seem to act. Likely "
                "cause: randomness that the seed does not reach. Remedy: mend the seeding first."
            )
        if idle := [name for name, acts in under("acts", facts).items() if not acts]:
            yield (
                f"Identical bytes for: {', '.join(idle)}. Likely cause: the setting is read once "
                "at import, or silently needs another, as an overlay needs segmentation in the "
                "observation mode. Remedy: set it before the import, or supply what it needs."
            )


def _changed(one: Array, other: Array) -> Array:
    threshold = CHANGE_LEVELS if one.max() > 1 else CHANGE_LEVELS / 255
    return (np.abs(one.astype(float) - other) > threshold).any(axis=-1)
