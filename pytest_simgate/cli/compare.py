"""Compare two sets of results, and optionally gate on the difference.

Reads run folders, LeRobot's eval_info.json, CSV, JSON and JSON Lines. With --margin the exit
status is 0 only when the candidate is shown to be no worse; 2 means unusable input.
"""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_simgate.errors import SimgateError

if TYPE_CHECKING:
    from pytest_simgate.compare.contrast import Contrast
    from pytest_simgate.compare.sides import Side
    from pytest_simgate.stats.base import Interval

STATUS = {"holds": "passed", "fails": "failed", "inconclusive": "inconclusive"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("baseline", type=Path, metavar="BASELINE")
    add("candidate", type=Path, nargs="?", metavar="CANDIDATE", help="omit if BASELINE has both")
    add("--margin", type=float, metavar="M", help="pass only if shown no worse than by M")
    add("--metric", metavar="COL", help="the column to compare (default: success)")
    add("--lower-is-better", action="store_true", help="for metrics such as time or error")
    add(
        "--pair-by",
        type=_names,
        default=[],
        metavar="COL,COL",
        help="columns that name an episode, or position, or none (default: the seed)",
    )
    add(
        "--cluster-by",
        type=_names,
        default=[],
        metavar="COL,COL",
        help="resample whole groups, such as tasks",
    )
    add(
        "--arms",
        type=_names,
        default=[],
        metavar="BASELINE,CANDIDATE",
        help="two columns, or two values of the arm column",
    )
    add("--arm-column", metavar="COL", help="default: arm, policy, model or the like")
    add(
        "--where",
        type=_condition,
        action="append",
        default=[],
        metavar="COL=VALUE",
        help="keep only these rows; may be repeated",
    )
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', for values like 1,250")
    add("--confidence", type=float, default=0.95, help="default: 0.95")
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    from pytest_simgate.compare.contrast import compare
    from pytest_simgate.compare.sides import read_sides
    from pytest_simgate.stats.estimate import judge

    margin = arguments.margin
    if margin is not None and not 0 <= margin < math.inf:
        raise SimgateError(f"--margin is the loss to tolerate, 0 or more; got {margin}")
    if arguments.arms and not len(set(arguments.arms)) == len(arguments.arms) == 2:
        raise SimgateError("--arms takes two different names: BASELINE,CANDIDATE")
    sides = read_sides(
        [path for path in (arguments.baseline, arguments.candidate) if path],
        metric=arguments.metric,
        arms=arguments.arms,
        arm_column=arguments.arm_column,
        where=arguments.where,
    )
    result = compare(
        *sides,
        pair_by=arguments.pair_by,
        cluster_by=arguments.cluster_by,
        numbers_allowed=arguments.metric is not None,
        decimal=arguments.decimal,
        confidence=arguments.confidence,
    )
    status, lines = None, _described(sides, result, arguments.confidence)
    if margin is not None:
        if result.successes and margin >= 1:
            raise SimgateError(f"any rate passes --margin {margin:g}: give a fraction, like 0.05")
        kind, bound = ("at_most", margin) if arguments.lower_is_better else ("at_least", -margin)
        status = STATUS[judge(kind, (bound,), result.difference)]
        lines.append(_decision(status, result.difference, bound))
    if arguments.json:
        print(json.dumps({**_fields(result), "margin": margin, "status": status}, indent=2))
    else:
        print("\n".join(lines))
    return 0 if status in (None, "passed") else 1


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _condition(text: str) -> tuple[str, str]:
    header, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected COL=VALUE, got {text!r}")
    return header, value


def _fields(result: Contrast) -> dict[str, Any]:
    from pytest_simgate.results.evidence import json_number

    def ends(interval: Interval) -> dict[str, Any]:
        numbers = {name: json_number(getattr(interval, name)) for name in ("point", "low", "high")}
        return {"n": interval.n, **numbers}

    def side(interval: Interval) -> dict[str, Any]:
        return {"rate": interval.point if result.successes else None, **ends(interval)}

    return {
        "paired": result.paired_by is not None,
        "paired_by": result.paired_by,
        **ends(result.difference),
        "p_value": result.difference.p_value,
        "method": result.difference.method,
        "caveat": result.difference.caveat,
        "baseline": side(result.baseline),
        "candidate": side(result.candidate),
    }


def _described(sides: list[Side], result: Contrast, confidence: float) -> list[str]:
    def shown(interval: Interval, sign: str = "") -> str:
        form = sign + (".1%" if result.successes else ".4g")
        return f"{interval.point:{form}} [{interval.low:{form}}, {interval.high:{form}}]"

    lines = []
    for role, side in zip(("baseline", "candidate"), sides, strict=True):
        each = getattr(result, role)
        count = f"{round(each.point * each.n)}/{each.n}" if result.successes else f"n = {each.n}"
        lines.append(f"{role:<12}{shown(each)}  {count}  {side.column} in {side.sheet.source}")
    difference = result.difference
    p_value = "" if difference.p_value is None else f"  p = {difference.p_value:.4g}"
    method = f"{100 * confidence:g}% {difference.method}"
    lines.append(f"{'difference':<12}{shown(difference, '+')}{p_value}  ({method})")
    if result.paired_by:
        lines.append(
            f"Paired by {result.paired_by}: of {difference.n} pairs, the candidate is higher in "
            f"{result.better} and lower in {result.worse}."
        )
    else:
        lines.append(
            "Unpaired: no seeds match the episodes up. If both sides ran the same starts in the "
            "same order, give --pair-by position."
        )
    return [*lines, f"Not to be relied on: {difference.caveat}."] if difference.caveat else lines


def _decision(status: str, difference: Interval, bound: float) -> str:
    from pytest_simgate.stats.power import seeds_to_settle

    margin = f"{abs(bound):g}"
    if status == "passed":
        return f"PASSED: the candidate is shown to be no worse, within the margin of {margin}."
    if status == "failed":
        return f"FAILED: the candidate is worse by more than the margin of {margin}."
    needed = seeds_to_settle(difference, bound)
    advice = f" About {needed:,} episodes a side would settle it." if needed else ""
    return f"INCONCLUSIVE: the candidate may be worse by more than {margin}.{advice}"
