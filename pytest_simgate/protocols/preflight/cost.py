"""What an episode costs, and so a screen."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from time import perf_counter, process_time
from typing import TYPE_CHECKING

import numpy as np

from pytest_simgate.protocols.preflight.bench import (
    Bench,
    frames_of,
    watch,
)
from pytest_simgate.protocols.preflight.probe import Facts, Probe, under
from pytest_simgate.protocols.preflight.subject import CAMERA, NO_CAMERAS
from pytest_simgate.rollout.drivers import Idle

if TYPE_CHECKING:
    from pytest_simgate.sims.gymnasium.simulator import GymSimulator

TIMED_STEPS = 10


@dataclass(frozen=True)
class ScreenIsAffordable(Probe):
    """A screen of whole episodes, with every camera at every step, fits the time budget."""

    episodes: int
    budget_hours: float

    def measure(self, bench: Bench) -> Facts:
        facts = {}
        for switch in bench.subject.switches:
            if switch == NO_CAMERAS or switch.startswith(f"{CAMERA}:"):
                facts[f"step_ms/{switch}"] = step_ms(bench.build(switch), bench.seed)
        bench.close()
        started_s = process_time()
        simulator = bench.build()
        facts["build_s"] = process_time() - started_s
        facts["step_ms/as built"] = step_ms(simulator, bench.seed)
        started_s, started_wall_s = process_time(), perf_counter()
        ticks = bench.whole_ticks
        episode, _ = watch(simulator, Idle(), bench.seed, ticks, partial(_drawn_at_s, simulator))
        return facts | {
            "episode_s": process_time() - started_s,
            # CPU time misses a GPU, a server or a sleep that the episode waits for.
            "episode_wall_s": perf_counter() - started_wall_s,
            "episode_steps": len(episode.actions),
        }

    def describe(self, facts: Facts) -> str:
        steps = ", ".join(f"{name} {ms:.3g}" for name, ms in under("step_ms", facts).items())
        return (
            f"CPU time to build {facts['build_s']:.2f} s; ms a step: {steps}; "
            f"{facts['episode_steps']} steps {facts['episode_s']:.2f} s "
            f"({facts['episode_wall_s']:.2f} s on the clock); "
            f"{self.episodes:,} episodes {self.episodes * facts['episode_s'] / 60:.1f} core-minutes"
        )

    def problems(self, facts: Facts) -> Iterator[str]:
        hours = self.episodes * max(facts["episode_s"], facts["episode_wall_s"]) / 3600
        if hours > self.budget_hours:
            yield (
                f"One worker would need {hours:.1f} hours, over {self.budget_hours:g}. Likely "
                "cause: rendering, whose cost follows faces first and then pixels. Remedy: "
                "decimate the meshes, and render only when the policy replans."
            )


def _drawn_at_s(simulator: "GymSimulator") -> float:
    """The CPU clock, once every camera has been read."""
    frames_of(simulator)
    return process_time()


def step_ms(simulator: "GymSimulator", seed: int) -> float:
    """The median CPU time of a step, which leaves out the first one's shader compilation."""
    _, clock_s = watch(simulator, Idle(), seed, TIMED_STEPS, partial(_drawn_at_s, simulator))
    return 1000 * float(np.median(np.diff(clock_s)))
