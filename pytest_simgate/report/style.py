"""One look for the charts that suites and users add to the report.

with chart("Success by tier") as axes:
    axes.plot(mass_scales, rates)
    axes.set(xlabel="mass (× nominal)", ylabel="success rate")
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import allure
import matplotlib
from cycler import cycler
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from pytest_simgate.report.palette import INK, SERIES

PHONE_WIDTH_IN = 4.0  # a wider chart scrolls sideways on a phone, to keep its labels readable
STYLE: dict[Any, Any] = {
    # An attachment cannot know the page's theme, so it brings its own paper.
    "figure.facecolor": "white",
    "savefig.facecolor": "white",
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,  # a $ in a name stays a $
    "axes.prop_cycle": cycler(color=SERIES),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.axisbelow": True,
    "grid.color": "#E3E6EA",
    "legend.frameon": False,
    "image.cmap": "cividis",
}


@contextmanager
def chart(
    name: str, *, size_in: tuple[float, float] = (7.5, 4.2), **subplots: Any
) -> Iterator[Any]:
    """Yield what `Figure.subplots(**subplots)` returns, then attach the figure as `name`.

    Its colours survive colour blindness and both themes. On a phone, one over 4 inches wide scrolls
    sideways. A verdict's pictures are open on the overview.
    """
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=size_in)  # not pyplot's, which needs a backend and keeps figures
        yield figure.subplots(**subplots)
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=130, metadata={"Software": None})
    allure.attach(png.getvalue(), name, allure.attachment_type.PNG)


def small_png(figure: Figure) -> bytes:
    """In 64 colours, for a chart that a report embeds hundreds of. Call it with STYLE in force."""
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    png = io.BytesIO()
    opaque = Image.frombytes("RGBA", size, pixels).convert("RGB")
    opaque.quantize(64, Image.Quantize.FASTOCTREE).save(png, "png")
    return png.getvalue()
