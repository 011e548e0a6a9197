"""Just enough SVG for small charts, which cost a millisecond where matplotlib costs a second."""

import math
from collections.abc import Iterable

from markupsafe import Markup

from pytest_simgate.report.palette import INK

WIDTH_PX = 330  # fits a phone at full size, so that its text stays readable
RIGHT_PX = WIDTH_PX - 14
_PX_PER_LETTER = 6.4
FAINT = "#8888884D"  # visible on white and on black


class Scale:
    """Maps the values, with a margin, onto a span of pixels."""

    def __init__(self, values: Iterable[float | None], start_px: float, end_px: float) -> None:
        finite = [value for value in values if value is not None] or [0.0]
        low, high = min(finite), max(finite)
        is_flat = high - low <= 1e-9 * max(abs(low), abs(high), 1e-200)
        margin = (abs(low) / 10 or 1) if is_flat else high * 0.08 - low * 0.08
        self.low, self.high = low - margin, high + margin
        self.start_px, self.end_px = start_px, end_px

    def __call__(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return self.start_px + share * (self.end_px - self.start_px)

    def ticks(self) -> list[float]:
        rough = (self.high - self.low) / 6
        decade = 10.0 ** math.floor(math.log10(rough))
        step = next(decade * each for each in (1, 2, 5, 10) if decade * each >= rough)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [index * step for index in range(first, last + 1)]


class Drawing:
    """Inline in a page it takes the theme's ink. As a file it brings its own paper."""

    def __init__(self, width_px: int, height_px: int, description: str) -> None:
        self.width_px, self.height_px, self.description = width_px, height_px, description
        self._parts: list[Markup] = []

    def add(self, tag: str, content: str = "", /, **attributes: object) -> None:
        self._parts.append(_element(tag, content, attributes))

    def line(self, x1: float, y1: float, x2: float, y2: float, ink: str, **more: object) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=ink, **more)

    def text(self, x: float, y: float, text: str, anchor: str = "middle", **more: object) -> None:
        self.add("text", text, x=x, y=y, text_anchor=anchor, **more)

    def x_axis(self, scale: Scale, y: float, label: str) -> None:
        self.line(scale.start_px, y, scale.end_px, y, FAINT)
        for tick in scale.ticks():
            self.line(scale(tick), y, scale(tick), y + 4, "currentColor")
            self.text(scale(tick), y + 16, f"{tick:g}")
        self.text(self.width_px / 2, y + 33, fitted(label, self.width_px))

    def y_axis(self, scale: Scale, across: Scale, label: str) -> None:
        for tick in scale.ticks():
            self.line(across.start_px, scale(tick), across.end_px, scale(tick), FAINT)
            self.text(across.start_px - 5, scale(tick) + 4, f"{tick:g}", "end")
        label = fitted(label, self.height_px)
        self.text(-self.height_px / 2, 12, label, transform="rotate(-90)")

    def __html__(self) -> Markup:
        return self._svg(Markup(""))

    def file(self) -> bytes:
        paper = _element("rect", "", {"width": "100%", "height": "100%", "fill": "white"})
        return self._svg(paper, color=INK).encode(errors="replace")

    def _svg(self, paper: Markup, **more: object) -> Markup:
        attributes = {
            "xmlns": "http://www.w3.org/2000/svg",
            "viewBox": f"0 0 {self.width_px} {self.height_px}",
            "width": self.width_px,
            "role": "img",
            "aria_label": self.description,
            "font_family": "system-ui, sans-serif",
            "font_size": 12,
            "fill": "currentColor",
        }
        return _element("svg", paper + Markup("").join(self._parts), attributes | more)


def fitted(text: str, room_px: float) -> str:
    letters = int(room_px / _PX_PER_LETTER)
    return text if len(text) <= letters else f"{text[: letters - 1]}…"


def _element(tag: str, content: str, attributes: dict[str, object]) -> Markup:
    """`Markup.format` escapes whatever is not markup already, so names stay text."""
    written = Markup("").join(
        Markup(' {}="{}"').format(
            name.replace("_", "-"), round(value, 2) if isinstance(value, float) else value
        )
        for name, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(tag, written, content)
