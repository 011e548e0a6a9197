"""Turns traces into a labelled video. The only part of reporting that runs a suite's code."""

import io
import json
import pkgutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Any

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pytest_simgate.design.design import DECLARED_FILM, Case
from pytest_simgate.errors import DesignError, SimgateError
from pytest_simgate.plugin.discovery import declared_experiment
from pytest_simgate.report import palette
from pytest_simgate.report.run import Run
from pytest_simgate.report.suspects import Shot, first_divergent_tick, load_trace
from pytest_simgate.report.videos import video_path
from pytest_simgate.results.run_folder import RunFolder, RunFolderError
from pytest_simgate.results.traces import trace_sha256

DEFAULT_FPS = 10
MAX_FRAMES = 2000
UNREQUESTED_BUDGET_S = 10  # after which no further video that nobody asked for is started
_MIN_WIDTH_PX, _LINE_PX, _METRIC_LINES, _GAP_PX = 320, 17, 2, 6
_FONT = ImageFont.load_default(13)


class _Panel:
    """One case's frames, under labels that come from its record."""

    def __init__(self, run: Run, case: Case) -> None:
        self.trace = load_trace(run, case)
        if trace_sha256(self.trace) != run.trace_sha256(case):
            raise RunFolderError(f"the trace of {case} is not the recorded one: restore the run")
        spec, film = run.designs[case.experiment].film, _film(run, case.experiment)
        self.fps: int = round(getattr(film, "fps", DEFAULT_FPS))
        # Copied, since a renderer may reuse its buffer.
        frames = [np.array(frame) for frame in islice(film(case, self.trace), MAX_FRAMES + 1)]
        if not 0 < len(frames) <= MAX_FRAMES or any(
            frame.dtype != np.uint8 or frame.shape != (*frames[0].shape[:2], 3) for frame in frames
        ):
            raise DesignError(
                f"the film {spec} must yield 1 to {MAX_FRAMES} equally spaced uint8 frames of one "
                "height × width × 3: for a long episode, yield every few ticks"
            )
        self.frames = frames
        self.last_tick = len(self.trace["states"]) - 1
        height, width = frames[0].shape[:2]
        zoom = max(_MIN_WIDTH_PX / width, 1)
        self.size = round(width * zoom), round(height * zoom)
        self._header = self._draw_header(case, run.metric_texts(case))

    def _draw_header(self, case: Case, metrics: dict[str, str]) -> Image.Image:
        header = Image.new("RGB", (self.size[0], (1 + _METRIC_LINES) * _LINE_PX + 2), palette.INK)
        outcome = "  ".join(f"{name}={value}" for name, value in metrics.items())
        lines = textwrap.wrap(
            outcome, self.size[0] // 7, max_lines=_METRIC_LINES, placeholder="..."
        )
        for row, line in enumerate([str(case), *lines]):
            ink = "white" if row else palette.SKY
            ImageDraw.Draw(header).text((5, 2 + row * _LINE_PX), line, ink, _FONT)
        return header

    def draw(self, index: int, divergent_tick: int | None) -> Image.Image:
        last = len(self.frames) - 1
        tick = round(min(index, last) * self.last_tick / max(last, 1))
        # Every label is above the frame, since a player's controls cover the bottom.
        top = self._header.height + _LINE_PX + 2
        panel = Image.new("RGB", (self.size[0], top + self.size[1]), palette.INK)
        panel.paste(self._header)
        panel.paste(Image.fromarray(self.frames[min(index, last)]).resize(self.size), (0, top))
        clock, ink = f"tick {tick} of {self.last_tick}" + "  (ended)" * (index > last), "white"
        if divergent_tick is not None:
            has_diverged = tick >= divergent_tick
            clock += f"    diverge{'d' * has_diverged} at tick {divergent_tick}"
            ink = palette.ORANGE if has_diverged else ink
        ImageDraw.Draw(panel).text((5, self._header.height), clock, ink, _FONT)
        return panel


@cache
def _film(run: Run, experiment: str) -> Callable[..., Iterable[Any]]:
    """The function that the run names, or else the one that its suite now declares."""
    spec, rerun = run.designs[experiment].film or "", run.summary.rerun
    try:
        return pkgutil.resolve_name(spec)
    except (ImportError, AttributeError, ValueError) as error:
        cause: Exception = error
    try:
        suite = rerun.case_ids[experiment].partition("::")[0]
        declared = declared_experiment(suite, experiment, rerun.arguments).film
        if callable(declared):
            return declared
    except DesignError as error:
        cause = error if spec == DECLARED_FILM else cause
    raise DesignError(
        f"cannot load film={spec!r} ({cause}): run from the project's root, "
        "with the suite's extras installed"
    ) from cause


def video(run: Run, shot: Shot) -> bytes:
    """WebM of the cases side by side. The shorter episode holds its last frame."""
    panels = [_Panel(run, case) for case in shot]
    return _encode(_side_by_side(panels), panels[0].fps)


def _side_by_side(panels: list[_Panel]) -> Iterator[Image.Image]:
    tick = first_divergent_tick(*(each.trace for each in panels)) if len(panels) == 2 else None
    for index in range(max(len(panel.frames) for panel in panels)):
        images = [panel.draw(index, tick) for panel in panels]
        width = sum(image.width + _GAP_PX for image in images) - _GAP_PX
        height = max(image.height for image in images)
        frame = Image.new("RGB", (width + width % 2, height + height % 2))  # yuv420p needs even
        left = 0
        for image in images:
            frame.paste(image, (left, 0))
            left += image.width + _GAP_PX
        yield frame


def _encode(frames: Iterable[Image.Image], fps: int) -> bytes:
    """VP9, since some Chromium and Firefox builds ship without H.264."""
    body = io.BytesIO()
    with av.open(body, "w", format="webm") as container:
        options = {"deadline": "realtime", "cpu-used": "8", "crf": "36", "b": "0"}
        stream = container.add_stream("libvpx-vp9", rate=fps, options=options)
        for index, frame in enumerate(frames):
            if not index:
                stream.width, stream.height = frame.size
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())
    return body.getvalue()


def _main(folder: Path) -> None:
    run = Run(RunFolder(folder))
    for kind, shots in json.load(sys.stdin).items():
        deadline_s = None
        for cases in shots:
            if kind == "unrequested" and deadline_s and monotonic() > deadline_s:
                return
            shot = tuple(Case(*case) for case in cases)
            if not (path := video_path(run, shot)).exists():
                run.folder.write(path, video(run, shot))
            deadline_s = deadline_s or monotonic() + UNREQUESTED_BUDGET_S  # the first pays start-up


if __name__ == "__main__":
    try:
        _main(Path(sys.argv[1]))
    except SimgateError as error:
        sys.exit(str(error))
