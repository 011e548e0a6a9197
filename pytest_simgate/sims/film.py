"""Goes back to the ticks of a recorded episode, to draw them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from pytest_simgate.errors import SimgateError
from pytest_simgate.rollout.episode import Feed
from pytest_simgate.rollout.observation import Array, Observation, as_uint8
from pytest_simgate.rollout.replay import Trace

DEFAULT_FPS = 10
MAX_FRAMES = 300

Seen = TypeVar("Seen")


def revisit(
    simulator: Any,
    seed: int,
    trace: Trace,
    ticks: Iterable[int],
    look: Callable[[Observation], Seen],
    feeds: Sequence[Feed] = (),
) -> Iterator[Seen]:
    """What `look` makes of each of these ascending ticks, as the feeds hand it over.

    A simulator without `observe_at(state)` gets there by replaying the actions.
    """
    simulator.reset(seed)
    for feed in feeds:
        if hasattr(feed, "reset"):
            feed.reset(seed)
    restores, reached = hasattr(simulator, "observe_at"), 0
    for tick in ticks:
        for action in () if restores else trace["actions"][reached:tick]:
            simulator.step(action)
        reached = tick
        observation = (
            simulator.observe_at(trace["states"][tick]) if restores else simulator.observe()
        )
        for feed in feeds:
            observation = feed(observation)
        seen = look(observation)
        del observation  # or all its frames would be drawn before the next tick
        yield seen


def film(
    simulator: Any,
    seed: int,
    trace: Trace,
    *,
    feeds: Sequence[Feed] = (),
    cameras: Callable[[list[str]], list[str]] = list,
    fps: float = DEFAULT_FPS,
) -> Iterator[Array]:
    """The chosen cameras side by side, near real time at `fps`, or else the task's own picture."""
    states = trace["states"]
    stride = max(round(getattr(simulator, "control_hz", fps) / fps), 1)
    count = min(-(-(len(states) - 1) // stride) + 1, MAX_FRAMES)
    ticks = np.linspace(0, len(states) - 1, count).round().astype(int)

    def look(observation: Observation) -> Array:
        frames: list[Any] = [observation.images[name] for name in cameras(list(observation.images))]
        frames = frames or [simulator.picture() if hasattr(simulator, "picture") else None]
        if frames[0] is None:
            raise SimgateError("this task has no camera, and its environment cannot render")
        height_px = max(map(len, frames))
        return np.hstack(
            [np.pad(as_uint8(f), [(0, height_px - len(f)), (0, 0), (0, 0)]) for f in frames]
        )

    frames = revisit(simulator, seed, trace, ticks, look, feeds)
    for tick, frame in zip(ticks, frames, strict=True):
        if not hasattr(simulator, "observe_at") and not np.array_equal(
            simulator.state(), states[tick]
        ):
            raise SimgateError(
                f"the recorded actions lead to another state here by tick {tick}: film on the "
                "machine type and with the code that ran the episode"
            )
        yield frame
