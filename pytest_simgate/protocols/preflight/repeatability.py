"""Is an episode a function of its seed, and of nothing else? Pairing rests on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pytest_simgate.protocols.preflight.bench import (
    CLIP_TICKS,
    Bench,
    clip,
    frame_bytes,
    watch,
)
from pytest_simgate.protocols.preflight.probe import Facts, Probe
from pytest_simgate.protocols.preflight.subject import RANDOMISATION
from pytest_simgate.rollout.drivers import Flail
from pytest_simgate.rollout.episode import run_episode
from pytest_simgate.rollout.observation import Array

if TYPE_CHECKING:
    from pytest_simgate.sims.gymnasium.simulator import GymSimulator

SEEDS_COMPARED = 3


class ResetsBySeed(Probe):
    """A seed always gives the same start, and another seed another."""

    def measure(self, bench: Bench) -> Facts:
        simulator, starts = bench.use(bench.blind), []
        for seed in (bench.seed, bench.seed + 1, bench.seed):
            simulator.reset(seed)
            starts.append(simulator.state().tobytes())
        return {"repeats": starts[0] == starts[2], "varies": starts[0] != starts[1]}

    def describe(self, facts: Facts) -> str:
        return _seed_facts(facts, "start")

    def problems(self, facts: Facts) -> Iterator[str]:
        if not facts["repeats"]:
            yield (
                "reset(seed=) is silently ignored. Likely cause: the start is drawn from a "
                "generator that it does not reach. Remedy: draw from self.np_random, or "
                "seed that generator in Task(start=...)."
            )
        elif not facts["varies"]:
            yield (
                "Every seed starts alike, so many episodes would be one sample. Likely cause: a "
                "fixed start or a constant seed. Remedy: draw the start from the given seed."
            )


@dataclass(frozen=True)
class ForgetsEarlierEpisodes(Probe):
    """A seed's episode and its first and last frames do not depend on the episodes before it."""

    episodes: int

    def measure(self, bench: Bench) -> Facts:
        seeds = range(bench.seed, bench.seed + self.episodes)
        forward, backward = (self._run(bench, order) for order in (seeds, seeds[::-1]))
        simulator = bench.build()
        first, _, again = (clip(simulator, seed) for seed in (*seeds[:2], seeds[0]))
        endings = set()
        for _ in range(2):
            run_episode(simulator, Flail(), bench.seed, max_ticks=bench.whole_ticks)
            endings.add(frame_bytes(simulator))
        return {
            "matched": sum(forward[seed] == backward[seed] for seed in seeds),
            "same_first_frames": first.frames[0] == again.frames[0],
            "same_last_frames": len(endings) == 1,
        }

    def _run(self, bench: Bench, seeds: range) -> dict[int, bytes]:
        simulator = bench.build(bench.blind)
        policy = bench.subject.expert or Flail()
        return {
            seed: run_episode(simulator, policy, seed, max_ticks=bench.whole_ticks).states.tobytes()
            for seed in seeds
        }

    def describe(self, facts: Facts) -> str:
        frames = "" if facts["same_first_frames"] else "; the frames at reset differ"
        return f"{facts['matched']} of {self.episodes} bit-equal in reverse order{frames}"

    def problems(self, facts: Facts) -> Iterator[str]:
        if facts["matched"] < self.episodes:
            yield (
                "Episodes depend on their order. Likely cause: contact caches, servo targets or "
                "a generator outlive the reset. Remedy: rebuild the scene at "
                "reset, or clear what is kept."
            )
        if not facts["same_first_frames"]:
            yield (
                "The frames at reset depend on the episode before. Likely cause: they are drawn "
                "before the camera has moved to the new pose, or the start itself differs. "
                "Remedy: render last in reset."
            )
        elif facts["matched"] == self.episodes and not facts["same_last_frames"]:
            yield (
                "The same episode ends on other frames. Likely cause: image noise from an "
                "unseeded generator. Remedy: draw it from the episode's own."
            )


class FrozenWithoutRandomisation(Probe):
    """Lights, lenses, colours and dynamics never change with randomisation off, nor unseeded."""

    needs = "readable conditions"

    def measure(self, bench: Bench) -> Facts:
        readings = _conditions(bench.use(), bench.seed)
        if not readings:
            return {}
        again = _conditions(bench.use(), bench.seed)
        return {
            "numbers": len(readings[0]),
            "variants": _variants(readings),
            # Without the switch, a scene that each seed draws anew may be the task itself.
            "has_switch": RANDOMISATION in bench.subject.switches,
            "repeats": [each.tobytes() for each in readings] == [each.tobytes() for each in again],
        }

    def describe(self, facts: Facts) -> str:
        how = "the same" if facts["variants"] == 1 else f"in {facts['variants']} variants"
        return f"{facts['numbers']} settings, {how} over {SEEDS_COMPARED} seeds"

    def problems(self, facts: Facts) -> Iterator[str]:
        if facts["variants"] > 1 and (facts["has_switch"] or not facts["repeats"]):
            yield (
                "The scene's settings change. Likely cause: randomisation is on by default, or "
                "a rebuild at reset draws them again. Remedy: turn it off in the environment's "
                "arguments, or draw them from the seed."
            )


class RandomisationFollowsTheSeed(Probe):
    """With randomisation on, the same seed repeats and another seed differs."""

    needs = f"a switch named {RANDOMISATION}"

    def measure(self, bench: Bench) -> Facts:
        if RANDOMISATION not in bench.subject.switches:
            return {}
        first = clip(bench.build(RANDOMISATION), bench.seed)
        simulator = bench.build(RANDOMISATION)
        other, again = clip(simulator, bench.seed + 1), clip(simulator, bench.seed)
        # The start moves with the seed anyway, so the conditions say more where they are known.
        readings = _conditions(simulator, bench.seed)
        varies = _variants(readings) > 1 if readings else other != first
        return {"repeats": first == again, "varies": varies}

    def describe(self, facts: Facts) -> str:
        return _seed_facts(facts, "episode")

    def problems(self, facts: Facts) -> Iterator[str]:
        if not facts["repeats"]:
            yield (
                "A seed does not repeat. Likely cause: noise from a global generator, or draws "
                "that compound across resets. Remedy: draw from the episode's own generator, "
                "and scale from saved nominal values."
            )
        if not facts["varies"]:
            yield (
                "Every seed has the same conditions. Likely cause: they are drawn once, when the "
                "scene is built. Remedy: draw them at reset."
            )


def _conditions(simulator: "GymSimulator", first_seed: int) -> list[Array]:
    readings, read = [], simulator.engine.conditions
    for seed in range(first_seed, first_seed + SEEDS_COMPARED):
        readings += watch(simulator, Flail(), seed, CLIP_TICKS, read)[1]
    return [each for each in readings if each is not None]


def _variants(readings: list[Array]) -> int:
    return len({each.tobytes() for each in readings})


def _seed_facts(facts: Facts, what: str) -> str:
    same = "the same" if facts["repeats"] else "another"
    other = "another" if facts["varies"] else "the same"
    return f"the same seed gives {same} {what}, and another seed {other}"
