"""Compare sets of results, and optionally gate on the difference.

Reads run folders, LeRobot's and vla-eval's results, CSV, Excel, Parquet, JSON and JSON Lines. With
--margin the exit status is 0 only when the candidate is shown to be no worse; 2 means unusable
input.
"""

import argparse
import csv
import dataclasses
import json
import math
from pathlib import Path

from pytest_simgate.errors import SimgateError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        type=Path,
        nargs="+",
        metavar="RESULTS",
        help="the baseline's and the candidate's, one file that has both, or more to rank",
    )
    add("--margin", type=float, metavar="M", help="pass only if shown no worse than by M")
    add(
        "--task-margin",
        type=float,
        metavar="M",
        help="the same on any one task (default: 0.4 of success, else 4 margins; inf for none)",
    )
    add("--lower-is-better", action="store_true", help="for metrics such as time or error")
    add("--confidence", type=float, default=0.95, help="default: 0.95")
    add("--json", action="store_true", help="print the result as JSON")
    add("--report", type=Path, metavar="DIR", help="write report.html and summary.md there")

    def add_list(option: str, metavar: str, text: str) -> None:
        add(option, type=_names, action="extend", default=[], metavar=metavar, help=text)

    add = parser.add_argument_group("which policies").add_argument
    add_list("--arms", "BASELINE,CANDIDATE", "columns, files or values of the arm column")
    add("--baseline", metavar="NAME", help="with --candidate, in place of --arms")
    add("--candidate", metavar="NAME", help="with --baseline")
    add("--arm-column", metavar="COL", help="default: arm, policy, model or the like")
    add(
        "--where",
        type=_condition,
        action="append",
        default=[],
        metavar="COL=VALUE",
        help="keep only these rows; may be repeated",
    )

    add = parser.add_argument_group("which outcome").add_argument
    add("--metric", metavar="COL", help="the column to compare (default: success)")
    add_list("--success", "CODE,CODE", "the outcome codes that mean success")
    add_list("--task-failures", "NAME,NAME", "reasons, or columns, that are not harness errors")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', for values like 1,250")

    add = parser.add_argument_group("which episodes go together").add_argument
    add_list("--task-column", "COL,COL", "or none (default: task, suite and the like)")
    add_list("--start-column", "COL,COL", "or none (default: init_id or the like, else the seed)")
    add_list("--pair-by", "COL,COL", "or position, or none (default: the seed)")
    add_list("--cluster-by", "COL,COL", "resample ten or more whole groups, such as tasks")


def run(arguments: argparse.Namespace) -> int:
    from pytest_simgate.compare import describe
    from pytest_simgate.compare.contrast import Contrast, Ranking, contrast, ranking
    from pytest_simgate.compare.options import Options
    from pytest_simgate.compare.samples import read_samples
    from pytest_simgate.compare.sheet import listed
    from pytest_simgate.stats.base import checked_confidence

    if arguments.report:
        from pytest_simgate.compare import overview

        overview.clear(arguments.report)
    margin = arguments.margin
    if margin is not None and not 0 <= margin < math.inf:
        raise SimgateError(f"--margin is the loss to tolerate, 0 or more; got {margin}")
    task_margin = arguments.task_margin
    if task_margin is not None and not (margin is not None and task_margin >= 0):
        raise SimgateError("--task-margin goes with --margin, and is 0 or more, or inf for none")
    checked_confidence(arguments.confidence)
    given = {each.name: getattr(arguments, each.name) for each in dataclasses.fields(Options)}
    options = dataclasses.replace(Options(**given), arms=_arms(arguments))
    samples = read_samples(arguments.sources, options)
    if margin is not None and len(samples.policies) > 2:
        raise SimgateError(
            f"--margin needs two policies, and these are {listed(p.name for p in samples.policies)}"
            ". Choose two with --arms BASELINE,CANDIDATE"
        )
    if margin is not None and samples.successes and margin >= 1:
        raise SimgateError(f"any rate passes --margin {margin:g}: give a fraction, like 0.05")
    if samples.successes and 1 <= (task_margin or 0) < math.inf:
        raise SimgateError(
            f"any rate passes --task-margin {task_margin:g}: give a fraction, or inf"
        )
    terms = {"lower_is_better": arguments.lower_is_better, "confidence": arguments.confidence}
    result: Contrast | Ranking
    if len(samples.policies) > 2:
        result, outcome = ranking(samples, **terms), None
    else:
        result = contrast(samples, margin=margin, task_margin=task_margin, **terms)
        outcome = result.outcome
    lines = describe.lines(result)
    if arguments.report:
        lines.append(f"Report: {overview.write(result, arguments.report)}")
    print(json.dumps(describe.fields(result), indent=2) if arguments.json else "\n".join(lines))
    return int(outcome not in (None, "holds"))


def _arms(arguments: argparse.Namespace) -> list[str]:
    from pytest_simgate.compare.cells import as_key

    roles = [name for name in (arguments.baseline, arguments.candidate) if name is not None]
    if roles and (arguments.arms or len(roles) == 1):
        raise SimgateError("give both --baseline and --candidate, or else --arms")
    arms = roles or arguments.arms
    # One name twice is that policy in each of two files.
    is_repeated = len(set(map(as_key, arms))) < len(arms) != len(arguments.sources)
    if len(arms) == 1 or is_repeated:
        raise SimgateError("--arms takes two or more different names: BASELINE,CANDIDATE")
    return list(arms)


def _names(text: str) -> list[str]:
    """Separated by commas, with quotes around a name that has one."""
    return [
        name.strip()
        for name in next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    ]


def _condition(text: str) -> tuple[str, str]:
    header, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected COL=VALUE, got {text!r}")
    return header, value
