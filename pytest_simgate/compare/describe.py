"""A comparison in words, and as JSON."""

from typing import Any

import numpy as np

from pytest_simgate.compare.contrast import Contrast, Gate, Ranking
from pytest_simgate.compare.samples import Samples
from pytest_simgate.results.evidence import json_number
from pytest_simgate.results.summary import GateStatus
from pytest_simgate.stats.base import Interval
from pytest_simgate.stats.power import seeds_to_settle

ROLES = ("baseline", "candidate")
STATUS: dict[str, GateStatus] = {
    "holds": "passed",
    "fails": "failed",
    "inconclusive": "inconclusive",
}
UNRANKED = "The order is that of the estimates, and does not show that one policy is better."


def lines(result: Contrast | Ranking) -> list[str]:
    samples = result.samples
    if isinstance(result, Ranking):
        width = max(len(policy.name) for policy in samples.policies) + 2
        rows = [f"{samples.policies[n].name:<{width}}{_row(result, n)}" for n in result.order]
        return [*rows, *limits(result)]
    difference = result.difference
    p_value = "" if difference.p_value is None else f"  p = {difference.p_value:.4g}"
    method = f"{100 * result.confidence:g}% {difference.method}"
    return [
        *(f"{role:<12}{_row(result, side)}" for side, role in enumerate(ROLES)),
        f"{'difference':<12}{shown(samples, difference, '+')}{p_value}  ({method})",
        *([pairs_text(samples)] if samples.paired_by else []),
        *limits(result),
        *([decision(result.gate, difference)] if result.gate else []),
    ]


def shown(samples: Samples, interval: Interval, sign: str = "") -> str:
    form = sign + (".1%" if samples.successes else ".4g")
    ends = f"[{interval.low:{form}}, {interval.high:{form}}]"
    return f"{interval.point:{form}} {ends} {samples.unit}".rstrip()


def pairs_text(samples: Samples) -> str:
    base, values = samples.pooled(0), samples.pooled(1)
    within = f" within each of {len(samples.tasks):,} tasks" * (len(samples.tasks) > 1)
    return (
        f"Paired by {samples.paired_by}{within}: of {len(base)} pairs, the candidate is higher in "
        f"{np.sum(values > base)} and lower in {np.sum(values < base)}."
    )


def limits(result: Contrast | Ranking) -> list[str]:
    rests_on = result.means if isinstance(result, Ranking) else [result.difference]
    caveats = {f"Not to be relied on: {each.caveat}.": None for each in rests_on if each.caveat}
    return [*result.samples.notes, *caveats, *[UNRANKED] * isinstance(result, Ranking)]


def decision(gate: Gate, difference: Interval) -> str:
    margin = f"{abs(gate.bound):g}"
    if gate.outcome == "holds":
        return f"PASSED: the candidate is shown to be no worse, within the margin of {margin}."
    if gate.outcome == "fails":
        return f"FAILED: the candidate is worse by more than the margin of {margin}."
    needed = seeds_to_settle(difference, gate.bound)
    advice = f" About {needed:,} episodes a side would settle it." if needed else ""
    return f"INCONCLUSIVE: the candidate may be worse by more than {margin}.{advice}"


def fields(result: Contrast | Ranking) -> dict[str, Any]:
    samples = result.samples
    sides = [
        {"name": policy.name, "rate": mean.point if samples.successes else None, **_ends(mean)}
        for policy, mean in zip(samples.policies, result.means, strict=True)
    ]
    shared = {
        "paired": samples.paired_by is not None,
        "paired_by": samples.paired_by,
        "notes": samples.notes,
    }
    if isinstance(result, Ranking):
        return {**shared, "policies": [sides[n] for n in result.order]}
    gate, difference = result.gate, result.difference
    return {
        **shared,
        **_ends(difference),
        "p_value": difference.p_value,
        "method": difference.method,
        "caveat": difference.caveat,
        **dict(zip(ROLES, sides, strict=True)),
        "margin": abs(gate.bound) if gate else None,
        "status": STATUS[gate.outcome] if gate else None,
    }


def _row(result: Contrast | Ranking, side: int) -> str:
    samples, mean = result.samples, result.means[side]
    policy, values = samples.policies[side], samples.pooled(side)
    count = f"{values.sum()}/{mean.n}" if values.dtype == bool else f"n = {mean.n}"
    return f"{shown(samples, mean)}  {count}  {policy.column} in {policy.sheet.source}"


def _ends(interval: Interval) -> dict[str, Any]:
    numbers = {name: json_number(getattr(interval, name)) for name in ("point", "low", "high")}
    return {"n": interval.n, **numbers}
