"""A grid of frames for the report."""

from collections.abc import Mapping, Sequence

from pytest_simgate.rollout.observation import Array, as_uint8


def attach_frames(title: str, rows: Mapping[str, Sequence[Array]], columns: Sequence[str]) -> None:
    from pytest_simgate.report.style import chart

    size_in = (1.3 * len(columns) + 0.4, 1.3 * len(rows) + 0.4)
    with chart(title, size_in=size_in, nrows=len(rows), ncols=len(columns), squeeze=False) as grid:
        for axes in grid.flat:
            axes.set(xticks=[], yticks=[], frame_on=False)
        for axes, column in zip(grid[0], columns, strict=True):
            axes.set_title(column, fontsize=9)
        for row, (name, frames) in zip(grid, rows.items(), strict=True):
            row[0].set_ylabel(name, fontsize=9)
            for axes, frame in zip(row, frames, strict=False):
                axes.imshow(as_uint8(frame))
