"""Three charts, attached to the report of the running gate or verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING

import numpy as np

from pytest_simgate import Sample
from pytest_simgate.protocols.stress_ladder.findings import breaking_words
from pytest_simgate.protocols.stress_ladder.ladder import RETAINED, Ladder, Span, Tier
from pytest_simgate.protocols.stress_ladder.search import BreakingPoint
from pytest_simgate.report.palette import BLUE, GREEN, VERMILION
from pytest_simgate.report.style import chart
from pytest_simgate.stats import intervals

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def attach_ladder(experiment: str, ladder: Ladder, successes: Mapping[str, Sample]) -> None:
    """`successes` holds every tier, the control included."""
    rates = {tier: intervals.mean(sample.values) for tier, sample in successes.items()}
    counts = [f"{sample.values.sum()}/{len(sample)}" for sample in successes.values()]
    nominal, *stressed = ladder.tiers
    kept = {t: intervals.ratio(successes[t].values, successes[nominal].values) for t in stressed}
    title = f"{experiment}: stress ladder"
    with chart(title, size_in=(12, 4.2), ncols=2, width_ratios=(5, 3)) as (left, right):
        _plot_tiers(left, ladder, rates, counts)
        _shade_tuned(left, -0.5, 1.5)
        left.set(title=f"{experiment}: success, 95% Wilson intervals", ylabel="share of seeds")
        _plot_tiers(right, ladder, kept, [f"{each.point:.2f}" for each in kept.values()])
        right.axhline(
            RETAINED, color=VERMILION, linestyle="--", label=f"gate, on {ladder.tuned_name}"
        )
        right.set(title="retention, 95% paired intervals", ylabel="success ÷ nominal success")
        left.legend(loc="lower left")
        right.legend(loc="lower left")


def attach_breaking_points(experiment: str, points: Sequence[BreakingPoint]) -> None:
    title = f"{experiment}: breaking points"
    with chart(title, size_in=(11, 3.8), ncols=len(points), sharey=True) as panels:
        for axes, found in zip(panels, points, strict=True):
            direction = found.direction
            last = direction.last_factor
            factors = np.unique([1, *found.broke_at.clip(max=last), last])
            kept = (found.broke_at > factors[:, None]).mean(axis=1)
            _shade_tuned(axes, 1, direction.tuned_factor)
            axes.step(factors, kept, where="post", color=BLUE, label="seeds that have not failed")
            axes.axhline(RETAINED, color=VERMILION, linestyle="--", linewidth=1)
            interval = found.low, min(found.high, last)
            axes.axvspan(*interval, color=VERMILION, alpha=0.2, label="breaking point, 95%")
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.set(xlim=(1, last), ylim=(-0.04, 1.04), xlabel=direction.label)
            axes.set_title(breaking_words(found))
        panels[0].set_ylabel(f"retention, of {len(found.broke_at)} seeds")
        axes.figure.suptitle(title)
        axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def attach_map(
    experiment: str, tuned: Tier, successes: Mapping[tuple[float, float], Sample]
) -> None:
    """`successes` is by (mass, friction), over a full grid."""
    masses, frictions = (sorted(set(axis)) for axis in zip(*successes, strict=True))
    rates = [[successes[mass, friction].values.mean() for mass in masses] for friction in frictions]
    title = f"{experiment}: success by mass and friction"
    with chart(title, size_in=(7, 6)) as axes:
        image = axes.imshow(rates, vmin=0, vmax=1, origin="lower")
        axes.figure.colorbar(image, label="success", shrink=0.8)
        for (mass, friction), sample in successes.items():
            axes.text(
                masses.index(mass),
                frictions.index(friction),
                f"{sample.values.sum()}/{len(sample)}",
                color="black" if sample.values.mean() > 0.5 else "white",
                ha="center",
                va="center",
            )
        left, right = _edges(masses, tuned.mass)
        bottom, top = _edges(frictions, tuned.friction)
        outline = [left, right, right, left, left], [bottom, bottom, top, top, bottom]
        axes.plot(*outline, color=VERMILION, linewidth=3, label="tuned range")
        axes.figure.legend(loc="outside lower center")
        axes.set_xticks(range(len(masses)), map(_factor, masses))
        axes.set_yticks(range(len(frictions)), map(_factor, frictions))
        axes.set(title=title, xlabel="mass", ylabel="friction")


def _plot_tiers(
    axes: "Axes", ladder: Ladder, tiers: Mapping[str, intervals.Interval], labels: list[str]
) -> None:
    for x, (each, label) in enumerate(zip(tiers.values(), labels, strict=True)):
        axes.vlines(x, each.low, each.high, color=BLUE, linewidth=2)
        axes.plot(x, each.point, "o", color=BLUE)
        axes.annotate(label, (x, each.point), (8, 0), textcoords="offset points", va="center")
    axes.set_xticks(range(len(tiers)), [_tier_label(ladder, tier) for tier in tiers], size=9)
    axes.set(xlim=(-0.5, len(tiers) - 0.4), ylim=(-0.04, max(1.08, axes.get_ylim()[1])))


def _shade_tuned(axes: "Axes", start: float, stop: float) -> None:
    axes.axvspan(start, stop, color=GREEN, alpha=0.15, linewidth=0, label="tuned range")


def _edges(factors: list[float], span: Span) -> tuple[float, float]:
    inside = [index for index, factor in enumerate(factors) if span.low <= factor <= span.high]
    return inside[0] - 0.5, inside[-1] + 0.5


def _tier_label(ladder: Ladder, tier: str) -> str:
    spans = ladder.tiers.get(tier) or [(scale,) for scale in astuple(ladder.control)]
    mass, friction = (" to ".join(map(_factor, sorted(set(span)))) for span in spans)
    return f"{tier}\nmass {mass}\nfriction {friction}"


def _factor(scale: float) -> str:
    return f"×{scale:g}" if scale >= 1 else f"÷{1 / scale:g}"
