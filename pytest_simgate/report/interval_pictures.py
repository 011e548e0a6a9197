"""An estimate against its bounds, at the end and at each sequential look."""

import math
from collections.abc import Sequence

from pytest_simgate.report import palette
from pytest_simgate.report.svg import RIGHT_PX, WIDTH_PX, Drawing, Scale
from pytest_simgate.results.describe import interval_text
from pytest_simgate.results.recipe import NO_CHANGE, Recipe
from pytest_simgate.results.summary import EstimateEntry


def quantity(recipe: Recipe) -> str:
    metric, operation = recipe.columns[0].metric, recipe.operation.removesuffix("_over_tiers")
    if operation in ("difference", "unpaired_difference", "ratio"):
        return f"{metric} {operation.replace('_', ' ')}"
    return metric if operation == "mean" else operation.replace("auroc", "AUROC").replace("_", " ")


def interval_picture(estimate: EstimateEntry) -> Drawing:
    drawing = Drawing(WIDTH_PX, 124, f"{estimate.label} = {interval_text(estimate)}")
    scale = Scale(_extent([estimate]), 14, RIGHT_PX)
    _draw_across(drawing, estimate, scale, 22, 70)
    if bounds := _bounds(estimate):  # one label, since close bounds would overprint
        label = f"bound{'s' * (len(bounds) > 1)} {', '.join(f'{each:g}' for each in bounds)}"
        drawing.text(min(max(scale((bounds[0] + bounds[-1]) / 2), 70), WIDTH_PX - 70), 15, label)
    if _allowed_spans(estimate):
        key = "it holds if the whole bar is in the shade"
        drawing.text(WIDTH_PX / 2, 119, key, opacity=0.75)
    confidence = f"{estimate.confidence * 100:.4g}% interval"
    drawing.x_axis(scale, 70, f"{quantity(estimate.recipe)}, {confidence}")
    return drawing


def thumbnail(estimate: EstimateEntry) -> Drawing:
    drawing = Drawing(130, 20, f"{estimate.label} = {interval_text(estimate)}")
    _draw_across(drawing, estimate, Scale(_extent([estimate]), 1, 129), 0, 20)
    return drawing


def sequential_path(looks: Sequence[EstimateEntry]) -> Drawing:
    last = looks[-1]
    drawing = Drawing(WIDTH_PX, 230, f"{last.label} at each look")
    x, y = Scale([0, *(look.n for look in looks)], 60, RIGHT_PX), Scale(_extent(looks), 190, 20)
    drawing.text(60, 13, "The interval as seeds came in", "start", font_weight=600)
    for low, high in _allowed_spans(last):
        _shade(drawing, x.start_px, y(high), x.end_px, y(low))
    drawing.x_axis(x, 190, "seeds so far")
    drawing.y_axis(y, x, quantity(last.recipe))
    for bound in _bounds(last):
        drawing.line(60, y(bound), RIGHT_PX, y(bound), "currentColor", stroke_dasharray="5 3")
    for look in looks:
        low, high = _ends(look.low, look.high)
        drawing.line(x(look.n), y(low), x(look.n), y(high), _ink(look), stroke_width=3)
        if look.point is not None:
            drawing.add("circle", cx=x(look.n), cy=y(look.point), r=3.5)
    return drawing


def _draw_across(
    drawing: Drawing, estimate: EstimateEntry, scale: Scale, top: int, bottom: int
) -> None:
    for low, high in _allowed_spans(estimate):
        _shade(drawing, scale(low), top, scale(high), bottom)
    if (null := NO_CHANGE.get(estimate.recipe.operation)) is not None:
        drawing.line(scale(null), top, scale(null), bottom, palette.GREY)
    for bound in _bounds(estimate):
        x = scale(bound)
        drawing.line(x, top, x, bottom, "currentColor", stroke_dasharray="5 3", stroke_width=1.5)
    low, high = _ends(estimate.low, estimate.high)
    middle = (top + bottom) / 2
    drawing.line(scale(low), middle, scale(high), middle, _ink(estimate), stroke_width=5)
    for end, arrow in ((low, "◂"), (high, "▸")):
        if math.isinf(end):
            drawing.text(scale(end), middle + 6, arrow, font_size=20, fill=_ink(estimate))
    if estimate.point is not None:
        drawing.add("circle", cx=scale(estimate.point), cy=middle, r=4.5)


def _shade(drawing: Drawing, left: float, top: float, right: float, bottom: float) -> None:
    size = {"width": right - left, "height": bottom - top}
    drawing.add("rect", x=left, y=top, **size, fill=palette.GREEN, opacity=0.16)


def _ends(low: float | None, high: float | None) -> tuple[float, float]:
    return -math.inf if low is None else low, math.inf if high is None else high


def _bounds(estimate: EstimateEntry) -> list[float]:
    return sorted({b for check in estimate.checks for b in check.bounds if b is not None})


def _extent(estimates: Sequence[EstimateEntry]) -> list[float | None]:
    last = estimates[-1]
    ends = [end for each in estimates for end in (each.low, each.point, each.high)]
    return [*ends, *_bounds(last), NO_CHANGE.get(last.recipe.operation)]


def _allowed_spans(estimate: EstimateEntry) -> list[tuple[float, float]]:
    spans = []
    for check in estimate.checks:
        kind, bounds = check.kind, check.bounds
        low = bounds[0] if kind in ("at_least", "within") else None
        high = bounds[-1] if kind in ("at_most", "within") else None
        if low is not None or high is not None:
            spans.append(_ends(low, high))
    return spans


def _ink(estimate: EstimateEntry) -> str:
    outcomes = {check.outcome for check in estimate.checks}
    return palette.OUTCOMES[outcomes.pop()] if len(outcomes) == 1 else palette.BLUE
