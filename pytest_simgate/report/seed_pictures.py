"""The per-seed values behind an estimate or an exact check."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.design.design import Design
from pytest_simgate.report.palette import BLUE, GREY, SERIES, VERMILION
from pytest_simgate.report.svg import FAINT, RIGHT_PX, WIDTH_PX, Drawing, Scale, fitted
from pytest_simgate.results.describe import titled
from pytest_simgate.results.recipe import Recipe
from pytest_simgate.results.table import Table

MAX_MARKS = 600
_PER_ROW = 35
# A mark's height tells its kind as well as its colour does: (ink, top, height).
_UP, _DOWN, _FULL, _DASH = (BLUE, 0, 8), (VERMILION, 8, 8), (GREY, 4, 8), (FAINT, 7, 2)
Mark = tuple[str, int, int]


def seed_picture(
    table: Table, design: Design, recipe: Recipe, named_seeds: Sequence[int] = ()
) -> Drawing | None:
    columns = recipe.columns
    values = [table.values(column) for column in columns]
    operation, seeds, first = recipe.operation, table.seeds(columns[0]), columns[0]
    cells = [titled(column.cell, design) for column in columns]
    if len({column.tier for column in columns}) == 1 < len({column.arm for column in columns}):
        cells = [design.title(column.arm) for column in columns]
    title = f"{first.metric.removesuffix('_sha256')}, seed by seed"
    if operation == "identical_to":
        same = values[0] == values[1]
        return _tiles(title, [("identical", _UP, same), ("different", _DOWN, ~same)])
    if operation in ("all", "none") or (operation == "mean" and values[0].dtype == bool):
        yes = values[0].astype(bool)
        return _tiles(title, [("yes", _UP, yes), ("no", _DOWN, ~yes)])
    if operation in ("difference", "ratio"):
        if values[0].dtype != bool or values[1].dtype != bool:
            return _pairs(first.metric, cells, values, seeds, named_seeds)
        one, other = values
        kinds = [
            (f"only {cells[0]}", _UP, one & ~other),
            (f"only {cells[1]}", _DOWN, other & ~one),
            ("both", _FULL, one & other),
            ("neither", _DASH, ~one & ~other),
        ]
        return _tiles(title, kinds)
    is_spread = operation in ("mean", "auroc", "auroc_difference")
    return _strips(first.metric, cells, values) if is_spread else None


def _tiles(title: str, kinds: list[tuple[str, Mark, NDArray[np.bool_]]]) -> Drawing:
    """A mark for each seed, in ascending order. The legend counts every seed, drawn or not."""
    count = len(kinds[0][2])
    legend_y = 26 + 20 * math.ceil(min(count, MAX_MARKS) / _PER_ROW)
    legend = [f"{fitted(name, WIDTH_PX - 70)}: {int(chosen.sum()):,}" for name, _, chosen in kinds]
    drawing = Drawing(WIDTH_PX, legend_y + 17 * len(kinds) + 2, f"{title}. {', '.join(legend)}")
    _heading(drawing, title, count)
    for place, (_, (ink, top, height), chosen) in enumerate(kinds):
        cells = [divmod(int(index), _PER_ROW) for index in np.flatnonzero(chosen[:MAX_MARKS])]
        corners = [(5 + 9 * column, 22 + 20 * row) for row, column in cells]
        x, y = 5, legend_y + 17 * place
        path = "".join(f"M{x} {y + top}h7v{height}h-7z" for x, y in [*corners, (x, y)])
        drawing.add("path", d=path, fill=ink)
        drawing.text(x + 13, y + 12, legend[place], "start")
    return drawing


def _pairs(
    metric: str,
    cells: list[str],
    values: list[NDArray[Any]],
    seeds: list[int],
    named: Sequence[int],
) -> Drawing:
    up, across = (each.astype(float) for each in values)
    extent = [min(up.min(), across.min()), max(up.max(), across.max())]
    x, y = Scale(extent, 60, RIGHT_PX), Scale(extent, 250, 22)
    drawing = Drawing(WIDTH_PX, 308, f"{metric} of each seed under both")
    _heading(drawing, f"{metric}, a dot for each seed", len(seeds))
    drawing.x_axis(x, 250, cells[1])
    drawing.y_axis(y, x, cells[0])
    drawing.text(WIDTH_PX / 2, 302, "on the diagonal nothing changed", opacity=0.75)
    drawing.line(60, 250, RIGHT_PX, 22, GREY)
    _dots(drawing, [(x(a), y(u)) for a, u in zip(across[:MAX_MARKS], up, strict=False)], BLUE)
    labelled: list[tuple[float, float]] = []
    for index in map(seeds.index, named):
        left, top = x(across[index]), y(up[index])
        drawing.add("circle", cx=left, cy=top, r=5, fill="none", stroke=VERMILION, stroke_width=2)
        if all(abs(left - a) > 50 or abs(top - b) > 12 for a, b in labelled):
            labelled.append((left, top))
            drawing.text(min(left, WIDTH_PX - 34), max(top - 8, 28), f"seed {seeds[index]}")
    return drawing


def _strips(metric: str, cells: list[str], values: list[NDArray[Any]]) -> Drawing:
    bottom = 20 + 46 * len(cells)
    x = Scale([float(end) for each in values for end in (each.min(), each.max())], 20, RIGHT_PX)
    drawing = Drawing(WIDTH_PX, bottom + 40, f"{metric} of each seed")
    _heading(drawing, "A dot for each seed", max(map(len, values)))
    for row, (cell, sample) in enumerate(zip(cells, values, strict=True)):
        top = 20 + 46 * row
        drawing.text(20, top + 12, fitted(cell, RIGHT_PX), "start")
        dots = [(x(float(v)), top + 20.0 + i * 7 % 20) for i, v in enumerate(sample[:MAX_MARKS])]
        _dots(drawing, dots, SERIES[row])
    drawing.x_axis(x, bottom, metric)
    return drawing


def _heading(drawing: Drawing, title: str, count: int) -> None:
    cut = f" (first {MAX_MARKS} of {count:,})" if count > MAX_MARKS else ""
    drawing.text(
        5, 13, fitted(title, WIDTH_PX * (0.5 if cut else 0.88)) + cut, "start", font_weight=600
    )


def _dots(drawing: Drawing, points: list[tuple[float, float]], ink: str) -> None:
    path = "".join(f"M{x:.0f} {y:.0f}h0" for x, y in points)
    drawing.add("path", d=path, stroke=ink, stroke_width=5.5, stroke_linecap="round", opacity=0.8)
