"""Goes back to the ticks of a recorded episode, to draw them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from PIL import Image, ImageDraw

from pytest_simgate.errors import SimgateError
from pytest_simgate.rollout.episode import Episode, Feed
from pytest_simgate.rollout.observation import Array, Observation, as_uint8
from pytest_simgate.rollout.replay import Trace

DEFAULT_FPS = 10
MAX_FRAMES = 300
HANDED_FPS = 4
_PLOT_PX = 320, 200

Seen = TypeVar("Seen")


def revisit(
    simulator: Any,
    seed: int,
    trace: Trace,
    ticks: Iterable[int],
    look: Callable[[Observation], Seen],
    feeds: Sequence[Feed] = (),
    *,
    must_step: bool = False,
) -> Iterator[Seen]:
    """What `look` makes of each of these ascending ticks, as the feeds hand it over.

    With `must_step`, or without `observe_at(state)`, it gets there by replaying the actions.
    """
    simulator.reset(seed)
    for feed in feeds:
        if hasattr(feed, "reset"):
            feed.reset(seed)
    restores, reached = hasattr(simulator, "observe_at") and not must_step, 0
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
    count = min(-(-(len(states) - 1) // _stride(simulator, fps)) + 1, MAX_FRAMES)
    ticks = np.linspace(0, len(states) - 1, count).round().astype(int).tolist()
    for _, frames in _views(simulator, seed, trace, ticks, feeds, cameras, must_step=False):
        yield np.hstack(_padded(frames, axis=0))


def handed_ticks(episode: Episode) -> dict[str, Array]:
    """For `record.episode`, so that `film_handed` can find the policy's own frames again."""
    return {"handed_ticks": np.array(list(episode.chunks), int)}


def film_handed(
    simulator: Any,
    seed: int,
    trace: Trace,
    *,
    feeds: Sequence[Feed] = (),
    cameras: Callable[[list[str]], list[str]] = list,
    must_step: bool = False,
) -> Iterator[tuple[int, Array]]:
    """The frames that the policy was handed, camera above camera, and then those at the end.

    Only these ticks are drawn, as in the episode, so a renderer that lags shows its lag.
    """
    last = len(trace["states"]) - 1
    stride = max(_stride(simulator, DEFAULT_FPS), -(-last // MAX_FRAMES))
    handed = np.asarray(trace.get("handed_ticks", range(last)), int)
    ticks = [*handed[np.unique(handed // stride, return_index=True)[1]].tolist(), last]
    for tick, frames in _views(simulator, seed, trace, ticks, feeds, cameras, must_step):
        yield tick, np.vstack(_padded(frames, axis=1))


def _stride(simulator: Any, fps: float) -> int:
    return max(round(getattr(simulator, "control_hz", fps) / fps), 1)


def _views(
    simulator: Any,
    seed: int,
    trace: Trace,
    ticks: list[int],
    feeds: Sequence[Feed],
    cameras: Callable[[list[str]], list[str]],
    must_step: bool,
) -> Iterator[tuple[int, list[Array]]]:
    def look(observation: Observation) -> list[Any]:
        frames = [observation.images[name] for name in cameras(list(observation.images))]
        return frames or [simulator.picture() if hasattr(simulator, "picture") else None]

    states, steps = trace["states"], must_step or not hasattr(simulator, "observe_at")
    views = revisit(simulator, seed, trace, ticks, look, feeds, must_step=must_step)
    for tick, frames in zip(ticks, views, strict=True):
        if steps and not np.array_equal(simulator.state(), states[tick]):
            raise SimgateError(
                f"the recorded actions lead to another state here by tick {tick}: film on the "
                "machine type and with the code that ran the episode"
            )
        yield tick, [_plot(states, tick)] if frames[0] is None else frames


def _padded(frames: list[Array], axis: int) -> list[Array]:
    size_px = max(each.shape[axis] for each in frames)
    return [
        np.pad(as_uint8(each), [(0, (size_px - each.shape[n]) * (n == axis)) for n in range(3)])
        for each in frames
    ]


def _plot(states: Array, tick: int) -> Array:
    """For a task that cannot be drawn: its states so far, all on one scale."""
    series = states.reshape(len(states), -1).astype(float)
    (width_px, height_px), low, high = _PLOT_PX, series.min(), series.max()
    across = np.linspace(5, width_px - 5, len(series))[: tick + 1]
    down = np.interp(series[: tick + 1], [low, high], [height_px - 5, 30])
    pen = ImageDraw.Draw(image := Image.new("RGB", _PLOT_PX, "white"))
    pen.text((5, 2), f"No camera. States, {low:.3g} to {high:.3g}", "black", font_size=18)
    for number, line in enumerate(down.T):
        ink = f"hsl({number * 137 % 360}, 70%, 40%)"
        pen.line(list(zip(across.tolist(), line.tolist(), strict=True)), ink, 2)
    return np.array(image)
