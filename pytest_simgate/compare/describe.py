"""A comparison in words, and as JSON."""

from dataclasses import replace
from typing import Any

import numpy as np

from pytest_simgate.compare.contrast import Contrast, Ranking
from pytest_simgate.compare.samples import Samples
from pytest_simgate.compare.sheet import listed
from pytest_simgate.results.describe import amount_text, is_worth_advising
from pytest_simgate.results.evidence import json_number
from pytest_simgate.results.summary import GateStatus
from pytest_simgate.stats.base import Interval
from pytest_simgate.stats.estimate import judge
from pytest_simgate.stats.power import seeds_to_settle
from pytest_simgate.stats.ranking import rank_text

ROLES = ("baseline", "candidate")
STATUS: dict[str, GateStatus] = {
    "holds": "passed",
    "fails": "failed",
    "inconclusive": "inconclusive",
}
RANKED = "Each end of a range of ranks holds with {:g}% confidence. The order alone shows nothing."
TASKS_NAMED = 5


def lines(result: Contrast | Ranking) -> list[str]:
    samples = result.samples
    if isinstance(result, Ranking):
        width = max(len(policy.name) for policy in samples.policies) + 2
        places = {n: rank_text(*result.ranks[n]) for n in result.order}
        pad = max(map(len, places.values())) + 2
        rows = [
            f"{samples.policies[n].name:<{width}}{places[n]:<{pad}}{_row(result, n)}"
            for n in result.order
        ]
        return [*rows, *limits(result)]
    difference = result.difference
    p_value = "" if difference.p_value is None else f"  p = {difference.p_value:.4g}"
    method = f"{100 * result.confidence:g}% {difference.method}"
    return [
        *(f"{role:<12}{_row(result, side)}" for side, role in enumerate(ROLES)),
        f"{'difference':<12}{shown(samples, difference, '+')}{p_value}  ({method})",
        *_task_rows(result),
        *([pairs_text(samples)] if samples.paired_by else []),
        *limits(result),
        *([decision(result)] if result.gate else []),
    ]


def shown(samples: Samples, interval: Interval, sign: str = "") -> str:
    amount = amount_text(interval, is_rate=samples.successes, sign=sign, digits=4)
    return f"{amount} {samples.unit}".rstrip()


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
    ranked = [RANKED.format(100 * result.confidence)] * isinstance(result, Ranking)
    return [*result.samples.notes, *caveats, *ranked]


def _task_rows(result: Contrast) -> list[str]:
    if not result.by_task:
        return []
    form = ">6.1%" if result.samples.successes else ">9.4g"
    width = max(len(each.task) for each in result.by_task) + 2
    is_mean = result.samples.clusters is None
    rows = [
        "These are means over the tasks, each weighing the same. By task:"
        if is_mean
        else "By task:"
    ]
    for each in result.by_task:
        before, after = (f"{mean.point:{form}}" for mean in each.means)
        status = STATUS[each.gate.outcome] if each.gate else ""
        change = f"{shown(result.samples, each.difference, '+')}  n = {each.difference.n}"
        rows.append(f"  {each.task:<{width}}{before} → {after}  {change}  {status}".rstrip())
    return rows


def decision(result: Contrast) -> str:
    assert result.gate
    gate, margin = result.gate, f"{abs(result.gate.bound):g}"
    if result.outcome == "holds":
        passed = f"PASSED: the candidate is shown to be no worse, within the margin of {margin}."
        slipped = [
            t.task for t in result.by_task if judge(gate.kind, (0,), t.difference) == "fails"
        ]
        return passed + f" But it is worse on {listed(slipped, TASKS_NAMED)}." * bool(slipped)
    guards = [(each.task, each.gate) for each in result.by_task if each.gate]
    if blamed := [name for name, guard in guards if guard.outcome == result.outcome]:
        where = listed(blamed, TASKS_NAMED)
        loss = f"worse by more than the task margin of {abs(guards[0][1].bound):g} on {where}"
        if result.outcome == "fails":
            return f"FAILED: the candidate is {loss}."
        if gate.outcome == "holds":
            return (
                f"INCONCLUSIVE: the mean is within its margin, but the candidate may be {loss}. "
                "Run more episodes there, or give --task-margin."
            )
    if gate.outcome == "fails":
        return f"FAILED: the candidate is worse by more than the margin of {margin}."
    if result.is_at_floor:
        return f"INCONCLUSIVE: the baseline has at most {margin} to lose, so anything would pass."
    if judge(gate.kind, (gate.bound,), replace(result.difference, guard=None)) == "holds":
        return (
            f"INCONCLUSIVE: the candidate may be worse by more than {margin}, since a seed that "
            "several tasks share counts for less. Run more seeds."
        )
    needed = seeds_to_settle(result.difference, gate.bound)
    advice = (
        f" About {needed:,} episodes a side would settle it." if is_worth_advising(needed) else ""
    )
    return f"INCONCLUSIVE: the candidate may be worse by more than {margin}.{advice}"


def fields(result: Contrast | Ranking) -> dict[str, Any]:
    samples = result.samples
    sides = [
        {
            "name": policy.name,
            "rate": float(samples.pooled(side).mean()) if samples.successes else None,
            **_ends(result.means[side]),
        }
        for side, policy in enumerate(samples.policies)
    ]
    shared = {
        "paired": samples.paired_by is not None,
        "paired_by": samples.paired_by,
        "notes": samples.notes,
    }
    if isinstance(result, Ranking):
        ranked = [sides[n] | {"ranks": result.ranks[n]} for n in result.order]
        return {**shared, "policies": ranked}
    gate, difference = result.gate, result.difference
    return {
        **shared,
        **_ends(difference),
        "p_value": difference.p_value,
        "method": difference.method,
        "caveat": difference.caveat,
        **dict(zip(ROLES, sides, strict=True)),
        "margin": abs(gate.bound) if gate else None,
        "status": STATUS.get(result.outcome or ""),
        "tasks": [
            {
                "name": each.task,
                **_ends(each.difference),
                **{role: _ends(mean) for role, mean in zip(ROLES, each.means, strict=True)},
                "margin": abs(each.gate.bound) if each.gate else None,
                "status": STATUS[each.gate.outcome] if each.gate else None,
            }
            for each in result.by_task
        ],
    }


def _row(result: Contrast | Ranking, side: int) -> str:
    samples, mean = result.samples, result.means[side]
    policy, values = samples.policies[side], samples.pooled(side)
    count = f"{values.sum()}/{mean.n}" if values.dtype == bool else f"n = {mean.n}"
    return f"{shown(samples, mean)}  {count}  {policy.column} in {policy.sheet.source}"


def _ends(interval: Interval) -> dict[str, Any]:
    numbers = {name: json_number(getattr(interval, name)) for name in ("point", "low", "high")}
    return {"n": interval.n, **numbers}
