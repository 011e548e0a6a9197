"""The pictures that several protocols attach to the report."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np

from pytest_simgate import Estimate
from pytest_simgate.rollout.observation import Array, as_uint8


def attach_frames(title: str, rows: Mapping[str, Sequence[Array]], columns: Sequence[str]) -> None:
    from pytest_simgate.report.style import chart

    size_in = (1.2 * len(columns) + 0.4, 1.2 * len(rows) + 0.5)
    with chart(title, size_in=size_in, nrows=len(rows), ncols=len(columns), squeeze=False) as grid:
        for axes in grid.flat:
            axes.set(xticks=[], yticks=[], frame_on=False)
        for axes, column in zip(grid[0], columns, strict=True):
            axes.set_title(textwrap.fill(column, 15), fontsize=10)
        for row, (name, frames) in zip(grid, rows.items(), strict=True):
            row[0].set_ylabel(name)
            for axes, frame in zip(row, frames, strict=False):
                axes.imshow(as_uint8(frame))


def attach_forest(
    title: str, rows: Mapping[str, tuple[Estimate, tuple[float, float] | None]], quantity: str
) -> None:
    """A row for each estimate, over the span that it must lie in, if it has one."""
    from pytest_simgate.report.palette import BLUE, GREEN, GREY, VERMILION
    from pytest_simgate.report.style import PHONE_WIDTH_IN, chart

    with chart(title, size_in=(PHONE_WIDTH_IN, 1.0 + 0.42 * len(rows))) as axes:
        spans = {row: span for row, (_, span) in enumerate(rows.values()) if span}
        for row, (estimate, span) in enumerate(rows.values()):
            is_inside = not span or span[0] <= estimate.low <= estimate.high <= span[1]
            colour = BLUE if is_inside else VERMILION
            axes.errorbar(
                estimate.point, row, xerr=reach(estimate), fmt="o", color=colour, capsize=2
            )
        if spans:
            axes.axvline(0, color=GREY, lw=1)
            axes.update_datalim([(x, 0) for span in spans.values() for x in span if np.isfinite(x)])
            axes.autoscale_view()
        ends = axes.get_xlim()
        for row, span in spans.items():
            low, high = np.clip(span, *ends)
            label = None if row else "the margin"
            axes.barh(row, high - low, 0.4, low, color=GREEN, alpha=0.15, label=label)
        for row, name in enumerate(rows):  # above its row, where it takes none of the width
            axes.text(0, row - 0.25, name, transform=axes.get_yaxis_transform(), clip_on=True)
        axes.spines["left"].set_visible(False)
        axes.set(xlabel=textwrap.fill(f"{quantity}, with intervals", 48), xlim=ends, yticks=[])
        axes.set_ylim(len(rows) - 0.6, -0.8)
        if spans:
            axes.plot([], "o", color=VERMILION, label="may be outside the margin")
            axes.figure.legend(
                loc="outside upper right", ncols=2, columnspacing=1, handletextpad=0.4
            )


def reach(estimate: Estimate | None) -> list[list[float]] | None:
    """As matplotlib takes an error bar."""
    if estimate is None or not np.isfinite([estimate.low, estimate.high]).all():
        return None
    return [[max(estimate.point - estimate.low, 0)], [max(estimate.high - estimate.point, 0)]]
