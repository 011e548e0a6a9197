"""A picture of one monitored episode: proposal, limit, refusal, hold and replan."""

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from pytest_simgate.report.palette import BLUE, GREEN, GREY, INK, ORANGE, SKY, VERMILION
from pytest_simgate.report.style import STYLE, small_png
from pytest_simgate.rollout.monitor.audit import refusal_ticks
from pytest_simgate.rollout.monitor.limit_monitor import LimitMonitor
from pytest_simgate.rollout.monitor.supervision import Phase
from pytest_simgate.rollout.observation import Array
from pytest_simgate.rollout.replay import Trace

TICKS_AFTER = 30  # how far past the last refusal the picture goes
TINT = 0.3  # the opacity of what lies behind the lines


@matplotlib.rc_context(STYLE | {"figure.constrained_layout.use": False})  # which is slow
def timeline_png(trace: Trace, monitor: LimitMonitor, title: str) -> bytes:
    """Follows the first joint that stepped over its limit, or else the one that came closest."""
    refused, limits = refusal_ticks(trace), monitor.limits
    shown = slice(refused[-1] + TICKS_AFTER)
    proposals, phases = trace["proposals"][shown], trace["phases"][shown]
    executed = trace["actions"][shown]
    before = np.vstack([trace["measured_rad"][:1], executed[:-1]])
    rate_shares = np.abs(proposals - before) / limits.max_step_rad
    joint = int(np.minimum(rate_shares[refused[0]], 1).argmax())
    ticks, step_rad = np.arange(len(phases)), limits.max_step_rad[joint]

    figure = Figure(figsize=(8, 3.8), dpi=80)
    figure.subplots_adjust(left=0.11, right=0.8, top=0.85, bottom=0.12, hspace=0.08)
    angle, share = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    first = trace["refusals"][0][:90]
    angle.set_title(f"{title}\ntick {refused[0]}, {first}", size=10)
    for phase, colour, label in ((Phase.HOLDING, ORANGE, "hold"), (Phase.HALTED, GREY, "halt")):
        held = np.flatnonzero(phases == phase)
        if held.size:
            spans = [(run[0] - 1, len(run) + 1) for run in _runs(held)]
            angle.broken_barh(
                spans,
                (0, 1),
                transform=angle.get_xaxis_transform(),
                color=colour,
                alpha=TINT,
                lw=0,
                label=label,
            )
    band = before[:, joint] - step_rad, before[:, joint] + step_rad
    angle.fill_between(ticks, *band, step="mid", color=SKY, alpha=TINT, lw=0, label="rate limit")
    angle.step(ticks, executed[:, joint], where="mid", color=BLUE, label="executed")
    asked = phases <= Phase.REFUSED
    angle.plot(ticks[asked], proposals[asked, joint], ".", color=INK, ms=3, label="proposal")
    angle.plot(refused, proposals[refused, joint], "x", color=VERMILION, mew=2, label="refusal")
    for count, tick in enumerate(trace["resume_ticks"]):
        angle.axvline(tick, color=GREEN, ls="--", label=None if count else "replan")
    angle.set_ylabel(f"{limits.joints[joint]}, rad")

    # Vermilion is kept for the limit.
    rules = [
        ("joint_rate", BLUE, rate_shares),
        ("joint_limit", ORANGE, _shares(proposals, limits.lower_rad, limits.upper_rad)),
    ]
    if monitor.kinematics is not None:
        tool_m = monitor.kinematics.path_m(np.nan_to_num(proposals))
        box_m = limits.workspace_lower_m, limits.workspace_upper_m
        rules.append(("workspace", GREEN, _shares(tool_m, *box_m)))
    for label, colour, shares in rules:
        nearest = np.where(asked, shares.max(axis=1), np.nan)
        share.plot(ticks, nearest, ".-", color=colour, ms=2, lw=1, label=label)
    share.axhline(1, color=VERMILION, lw=1, label="limit")
    share.set(xlabel="tick", ylabel="share of limit")
    for axes in (angle, share):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)
    return small_png(figure)


def _runs(ticks: Array) -> list[Array]:
    return np.split(ticks, np.flatnonzero(np.diff(ticks) > 1) + 1)


def _shares(values: Array, *bounds: object) -> Array:
    """0 in the middle of the range, 1 at either end."""
    lower, upper = np.array(bounds)
    return np.abs(2 * values - lower - upper) / (upper - lower)
