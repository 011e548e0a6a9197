"""The per-seed values behind an estimate or an exact check."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.report.palette import BLUE, GREY, SERIES, VERMILION
from pytest_simgate.report.svg import FAINT, Drawing, Scale
from pytest_simgate.results.recipe import Column, Recipe
from pytest_simgate.results.table import Table

MAX_MARKS = 600
_PER_ROW = 50
# A mark's height tells its kind as well as its colour does: (ink, top, height).
_UP, _DOWN, _FULL, _DASH = (BLUE, 0, 8), (VERMILION, 8, 8), (GREY, 4, 8), (FAINT, 7, 2)
Mark = tuple[str, int, int]


def seed_picture(table: Table, recipe: Recipe, named_seeds: Sequence[int] = ()) -> Drawing | None:
    columns = recipe.columns
    values = [table.values(column) for column in columns]
    operation, seeds, first = recipe.operation, table.seeds(columns[0]), columns[0]
    title = f"{first.metric.removesuffix('_sha256')}, seed by seed"
    if operation == "identical_to":
        same = values[0] == values[1]
        return _tiles(title, [("identical", _UP, same), ("different", _DOWN, ~same)])
    if operation in ("all", "none") or (operation == "mean" and values[0].dtype == bool):
        yes = values[0].astype(bool)
        return _tiles(title, [("yes", _UP, yes), ("no", _DOWN, ~yes)])
    if operation in ("difference", "ratio"):
        if values[0].dtype != bool or values[1].dtype != bool:
            return _pairs(columns, values, seeds, named_seeds)
        one, other = values
        kinds = [
            (f"only {first.cell}", _UP, one & ~other),
            (f"only {columns[1].cell}", _DOWN, other & ~one),
            ("both", _FULL, one & other),
            ("neither", _DASH, ~one & ~other),
        ]
        return _tiles(title, kinds)
    return _strips(columns, values) if operation in ("mean", "auroc", "auroc_difference") else None


def _tiles(title: str, kinds: list[tuple[str, Mark, NDArray[np.bool_]]]) -> Drawing:
    """A mark for each seed, in ascending order. The legend counts every seed, drawn or not."""
    count = len(kinds[0][2])
    legend_y = 26 + 20 * math.ceil(min(count, MAX_MARKS) / _PER_ROW)
    legend = [f"{name}: {int(chosen.sum()):,}" for name, _, chosen in kinds]
    drawing = Drawing(460, legend_y + 17 * len(kinds) + 2, f"{title}. {', '.join(legend)}")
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
    columns: list[Column], values: list[NDArray[Any]], seeds: list[int], named: Sequence[int]
) -> Drawing:
    up, across = (each.astype(float) for each in values)
    extent = [min(up.min(), across.min()), max(up.max(), across.max())]
    x, y = Scale(extent, 60, 440), Scale(extent, 250, 22)
    drawing = Drawing(460, 290, f"{columns[0].metric} of each seed under both")
    _heading(drawing, "A dot for each seed; on the diagonal nothing changed", len(seeds))
    drawing.x_axis(x, 250, f"{columns[1].metric}, {columns[1].cell}")
    drawing.y_axis(y, x, f"{columns[0].metric}, {columns[0].cell}")
    drawing.line(60, 250, 440, 22, GREY)
    _dots(drawing, [(x(a), y(u)) for a, u in zip(across[:MAX_MARKS], up, strict=False)], BLUE)
    labelled: list[tuple[float, float]] = []
    for index in map(seeds.index, named):
        left, top = x(across[index]), y(up[index])
        drawing.add("circle", cx=left, cy=top, r=5, fill="none", stroke=VERMILION, stroke_width=2)
        if all(abs(left - a) > 50 or abs(top - b) > 12 for a, b in labelled):
            labelled.append((left, top))
            drawing.text(left, top - 8, f"seed {seeds[index]}", font_size=11)
    return drawing


def _strips(columns: list[Column], values: list[NDArray[Any]]) -> Drawing:
    bottom = 20 + 46 * len(columns)
    x = Scale([float(end) for each in values for end in (each.min(), each.max())], 20, 440)
    drawing = Drawing(460, bottom + 40, f"{columns[0].metric} of each seed")
    _heading(drawing, "A dot for each seed", max(map(len, values)))
    for row, (column, sample) in enumerate(zip(columns, values, strict=True)):
        top = 20 + 46 * row
        drawing.text(20, top + 12, column.cell, "start")
        dots = [(x(float(v)), top + 20.0 + i * 7 % 20) for i, v in enumerate(sample[:MAX_MARKS])]
        _dots(drawing, dots, SERIES[row])
    drawing.x_axis(x, bottom, columns[0].metric)
    return drawing


def _heading(drawing: Drawing, title: str, count: int) -> None:
    cut = f" (first {MAX_MARKS} of {count:,})" if count > MAX_MARKS else ""
    drawing.text(5, 13, title + cut, "start", font_weight=600)


def _dots(drawing: Drawing, points: list[tuple[float, float]], ink: str) -> None:
    path = "".join(f"M{x:.0f} {y:.0f}h0" for x, y in points)
    drawing.add("path", d=path, stroke=ink, stroke_width=5.5, stroke_linecap="round", opacity=0.8)
