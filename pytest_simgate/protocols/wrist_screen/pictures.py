"""The wrist screen's pictures for the report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytest_simgate import Estimate
from pytest_simgate.honesty.reference import Moment
from pytest_simgate.protocols.pictures import attach_forest, attach_frames, reach
from pytest_simgate.protocols.wrist_screen.arms import T1
from pytest_simgate.protocols.wrist_screen.screen import Screen
from pytest_simgate.rollout.observation import Array, as_uint8


def attach_contact_sheet(
    screen: Screen, moments: Mapping[str, Moment], real_frames: Sequence[Array] = ()
) -> None:
    arms, rows = [arm for arm in screen.arms if arm != T1], {}
    for index, (name, moment) in enumerate(moments.items()):
        frames = [as_uint8(screen.wrist_frame(arm, moment)) for arm in arms]
        if screen.offers_mask:
            mask = screen.wrist_mask(moment)[..., None]
            frames.append(np.where(mask, np.uint8(255), frames[0] // 4))
        rows[name] = [*real_frames[index : index + 1], *frames]
    columns = [screen.realism.reference.name] if real_frames else []
    columns += [*map(screen.titles.__getitem__, arms), *["the arm's mask"] * screen.offers_mask]
    attach_frames("What each arm's wrist camera saw", rows, columns)


def attach_effects(screen: Screen, effects: Mapping[tuple[str, str], Estimate]) -> None:
    """`effects` is by (policy, arm)."""
    rules = screen.rules
    rows = {
        f"{policy}, {screen.titles[arm]}": (each, (-rules.margin, rules.margin))
        for (policy, arm), each in effects.items()
    }
    attach_forest("What each wrist feed changes", rows, f"change in {rules.metric}")


def attach_behaviour_against_fakeness(
    screen: Screen,
    effects: Mapping[tuple[str, str], Estimate],
    aurocs: Mapping[str, Estimate],
    reset_auroc: Estimate,
    payloads: Mapping[str, Estimate],
) -> None:
    """`effects` is by (policy, arm). The first of `aurocs` is the baseline's."""
    from pytest_simgate.report.palette import GREY, MARKERS, SERIES
    from pytest_simgate.report.style import PHONE_WIDTH_IN, chart

    policies = list(dict.fromkeys(policy for policy, _ in effects))
    margin, footage_name = screen.rules.margin, screen.realism.reference.name
    baseline = next(iter(aurocs.values())).point
    layout: dict[str, Any] = {"nrows": len(policies), "sharex": True, "sharey": True}
    size_in = PHONE_WIDTH_IN, 1.4 + 2 * len(policies)
    with chart("Behaviour against fakeness", size_in=size_in, **layout) as drawn:
        panels = np.atleast_1d(drawn)  # one policy gives bare axes
        for axes, policy in zip(panels, policies, strict=True):
            axes.axhspan(-margin, margin, color=GREY, alpha=0.15, lw=0, label="margin")
            for (arm, auroc), colour, marker in zip(aurocs.items(), SERIES, MARKERS, strict=False):
                effect = effects.get((policy, arm))
                shift = 0 if effect is None else effect.point
                axes.errorbar(
                    auroc.point,
                    shift,
                    reach(effect),
                    reach(auroc),
                    fmt=marker,
                    color=colour,
                    capsize=2,
                    label=screen.titles[arm],
                )
            if (payload := payloads.get(policy)) is not None:
                span = [baseline, reset_auroc.point]
                hatching = {"fc": "none", "ec": GREY, "hatch": "//", "alpha": 0.3, "lw": 0}
                axes.axvspan(*span, **hatching, label="span to reset")
                axes.plot(span, [0, payload.point], "k--", lw=1, label="payload, extrapolated")
                axes.errorbar(span[1], payload.point, reach(payload), color="k", capsize=2)
            axes.set(title=policy, ylabel=f"change in {screen.rules.metric}")
        panels[-1].set_xlabel(
            f"fakeness (AUROC) against {footage_name}:\n0.5 looks real, 1 is plainly fake"
        )
        entries = {
            label: handle
            for axes in panels
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        panels[0].figure.legend(
            entries.values(),
            entries,
            loc="outside lower center",
            ncols=2,
            columnspacing=0.5,
            handletextpad=0.3,
        )
