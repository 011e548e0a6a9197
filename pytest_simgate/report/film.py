"""Turns traces into a labelled video. The only part of reporting that runs a suite's code."""

import io
import json
import sys
import textwrap
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from time import monotonic

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pytest_simgate.design.design import Case
from pytest_simgate.errors import DesignError, SimgateError
from pytest_simgate.report import palette
from pytest_simgate.report.film_source import film_of
from pytest_simgate.report.run import Run
from pytest_simgate.report.suspects import Shot, first_divergent_tick, load_trace
from pytest_simgate.report.videos import stored_video, video_path
from pytest_simgate.results.run_folder import RunFolder, RunFolderError
from pytest_simgate.results.traces import trace_sha256

DEFAULT_FPS = 10
MAX_FRAMES = 2000
_MIN_WIDTH_PX, _GAP_PX = 320, 6
_EMS_ACROSS = 27  # so that labels are 12 px high once the video is fitted to a phone
_LETTERS_PER_EM = 1.85
_TITLE_LINES = 2
# Safari plays H.264 in 4:2:0, and some Chromium and Firefox builds only VP9.
_CODECS = {
    "mp4": ("libx264", {"preset": "veryfast", "crf": "29"}),
    "webm": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "crf": "36", "b": "0"}),
}
_font = cache(ImageFont.load_default)


class _Panel:
    """One case's frames, under labels that come from its record."""

    def __init__(self, run: Run, case: Case, panel_count: int) -> None:
        self.trace = load_trace(run, case)
        if trace_sha256(self.trace) != run.trace_sha256(case):
            raise RunFolderError(f"the trace of {case} is not the recorded one: restore the run")
        film = film_of(run, case)
        self.fps: int = round(getattr(film, "fps", DEFAULT_FPS))
        self._last_tick = len(self.trace["states"]) - 1
        self._frames, given_ticks = [], []
        for each in islice(film(case, self.trace), MAX_FRAMES + 1):
            if isinstance(each, tuple):
                given_ticks.append(int(each[0]))
            # Copied, since a renderer may reuse its buffer.
            self._frames.append(np.array(each[1] if isinstance(each, tuple) else each))
        frames, count = self._frames, len(self._frames)
        if (
            not 0 < count <= MAX_FRAMES
            or len(given_ticks) not in (0, count)
            or any(f.dtype != np.uint8 or f.shape != (*frames[0].shape[:2], 3) for f in frames)
        ):
            raise DesignError(
                f"the film of {case.experiment} must yield 1 to {MAX_FRAMES} equally spaced uint8 "
                "frames of one height × width × 3: for a long episode, yield every few ticks"
            )
        self.moments = given_ticks or list(range(count))  # by which two panels keep in step
        self._ticks = given_ticks or np.linspace(0, self._last_tick, count).round().astype(int)
        height, width = frames[0].shape[:2]
        zoom = max(_MIN_WIDTH_PX / width, 1)
        self._size = round(width * zoom), round(height * zoom)
        self._em_px = max(self._size[0] * panel_count // _EMS_ACROSS, 14)
        self._line_px = round(1.2 * self._em_px)
        self._blank = self._draw_header(run, case)

    def _draw_header(self, run: Run, case: Case) -> Image.Image:
        """Every label is above the frame, since a player's controls cover the bottom."""
        letters = round(self._size[0] / self._em_px * _LETTERS_PER_EM)
        title = textwrap.wrap(
            run.cell_title(case), letters, max_lines=_TITLE_LINES, placeholder="..."
        )
        outcome = [f"{name}: {value}" for name, value in run.metric_texts(case).items()][:1]
        height_px = (_TITLE_LINES + 2) * self._line_px + 4 + self._size[1]
        panel = Image.new("RGB", (self._size[0], height_px), palette.INK)
        for row, line in enumerate(title):
            self._write(panel, row, line, palette.SKY)
        self._write(panel, _TITLE_LINES, ", ".join([f"seed {case.seed}", *outcome]), "white")
        return panel

    def _write(self, panel: Image.Image, row: int, text: str, ink: str) -> None:
        ImageDraw.Draw(panel).text((5, row * self._line_px), text, ink, _font(self._em_px))

    def draw(self, moment: int, divergent_tick: int | None) -> Image.Image:
        index = max(bisect_right(self.moments, moment) - 1, 0)
        tick, panel = self._ticks[index], self._blank.copy()
        frame = Image.fromarray(self._frames[index]).resize(self._size, Image.Resampling.BILINEAR)
        panel.paste(frame, (0, panel.height - frame.height))
        has_diverged = divergent_tick is not None and tick >= divergent_tick
        state = "ended" if tick == self._last_tick else "diverged" if has_diverged else ""
        clock = f"tick {tick} of {self._last_tick}  {state}"
        self._write(panel, _TITLE_LINES + 1, clock, palette.ORANGE if has_diverged else "white")
        return panel


def video(run: Run, shot: Shot, suffix: str) -> bytes:
    """The cases side by side, from the left. The shorter episode holds its last frame."""
    panels = [_Panel(run, case, len(shot)) for case in shot]
    return _encode(_side_by_side(panels), panels[0].fps, suffix.removeprefix("."))


def _side_by_side(panels: list[_Panel]) -> Iterator[Image.Image]:
    tick = first_divergent_tick(*(each.trace for each in panels)) if len(panels) == 2 else None
    for moment in sorted({moment for panel in panels for moment in panel.moments}):
        images = [panel.draw(moment, tick) for panel in panels]
        width = sum(image.width + _GAP_PX for image in images) - _GAP_PX
        height = max(image.height for image in images)
        frame = Image.new("RGB", (width + width % 2, height + height % 2))  # yuv420p needs even
        left = 0
        for image in images:
            frame.paste(image, (left, 0))
            left += image.width + _GAP_PX
        yield frame


def _encode(frames: Iterable[Image.Image], fps: int, container_name: str) -> bytes:
    body, (codec, options) = io.BytesIO(), _CODECS[container_name]
    with av.open(body, "w", format=container_name) as container:
        stream = container.add_stream(codec, rate=fps, options=options)
        assert isinstance(stream, av.VideoStream)
        for index, frame in enumerate(frames):
            if not index:
                stream.width, stream.height = frame.size
                stream.pix_fmt = "yuv420p"
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())
    return body.getvalue()


def _main(folder: Path) -> None:
    run, (requested, unrequested, budget_s) = Run(RunFolder(folder)), json.load(sys.stdin)
    deadline_s = None
    for place, cases in enumerate([*requested, *unrequested]):
        if place >= len(requested) and deadline_s and monotonic() > deadline_s:
            return
        shot = tuple(Case(*case) for case in cases)
        if not stored_video(run, shot):
            path = video_path(run, shot)
            run.folder.write(path, video(run, shot, path.suffix))
        deadline_s = deadline_s or monotonic() + budget_s  # the first pays for start-up


if __name__ == "__main__":
    try:
        _main(Path(sys.argv[1]))
    except SimgateError as error:
        sys.exit(str(error))
