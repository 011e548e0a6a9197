"""Show what a suite would cost and could detect, or how many paired seeds a question needs.

With a SUITE, it runs a pilot on burned seeds, or else on the seeds after its last, and keeps
nothing. Every stage runs, whatever its gates and conditions say, and experiments with `fixed_seeds`
run in full. It warns of a floor or ceiling where nine in ten of a baseline's episodes sit at one
extreme, and of a weak control that has fewer seeds than a treatment. Give other pytest options in
PYTEST_ADDOPTS.

Without a suite, give --margin with --baseline-rate for successes, or with --sd for a number. The
answer comes from the exact power of the interval that the gate would use. Without --discordance the
arms are taken as independent, which overstates the need wherever pairing helps.
"""

from __future__ import annotations

import argparse
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_simgate.errors import SimgateError

if TYPE_CHECKING:
    from pytest_simgate.design.design import Design
    from pytest_simgate.results.forecast import Forecast


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", type=Path, nargs="?", metavar="SUITE", help="its file or folder")
    parser.add_argument("--power", type=float, default=0.9, help="default: 0.9")
    add = parser.add_argument_group("with a suite").add_argument
    add("--pilot-seeds", type=int, default=10, metavar="N", help="0 runs nothing (default: 10)")
    add("-n", "--workers", type=int, default=1, metavar="N", help="for the pilot and the forecast")
    add = parser.add_argument_group("without a suite").add_argument
    add("--margin", type=float, metavar="M", help="the loss to rule out; 0 to show a gain")
    add("--baseline-rate", type=float, metavar="P", help="its chance of success")
    add("--candidate-rate", type=float, metavar="P", help="default: the baseline's")
    add("--discordance", type=float, metavar="P", help="share of seeds on which the arms differ")
    add("--sd", type=float, help="of the paired difference of a number")
    add("--effect", type=float, default=0.0, help="the true difference, with --sd (default: 0)")
    add("--seeds", type=int, metavar="N", help="also give the power of this many")


def run(arguments: argparse.Namespace) -> int:
    if not 0.5 <= arguments.power < 1:
        raise SimgateError(f"--power must be from 0.5 to below 1; got {arguments.power}")
    if arguments.suite and arguments.margin is not None:
        raise SimgateError("a suite declares its own margins: give SUITE or --margin")
    for line in _suite_plan(arguments) if arguments.suite else _seed_plan(arguments):
        print(line, flush=True)
    return 0


def _seed_plan(arguments: argparse.Namespace) -> Iterator[str]:
    from pytest_simgate.stats import power
    from pytest_simgate.stats.bootstrap import MIN_SEEDS

    margin, sd = arguments.margin, arguments.sd
    if margin is None or (arguments.baseline_rate is None) == (sd is None):
        raise SimgateError("give a SUITE, or --margin with one of --baseline-rate and --sd")
    if not 0 <= margin < (1 if sd is None else math.inf):
        raise SimgateError(f"--margin is 0 or more, and for rates a fraction; got {margin}")
    if arguments.seeds is not None and not 0 < arguments.seeds <= power.MAX_PLANNED_SEEDS:
        raise SimgateError(f"--seeds must be from 1 to {power.MAX_PLANNED_SEEDS:,}")
    power_at: Callable[[int], float]
    if sd is None:
        win, loss = _discordant_chances(arguments)
        effect, least = win - loss, 1
        power_at = functools.partial(power.success_power, win=win, loss=loss, margin=margin)
        guessed = arguments.discordance is None
        caution = " (as if independent; measure it and give --discordance)" if guessed else ""
        yield f"The arms differ on {win + loss:.0%} of seeds{caution}."
    elif 0 < sd < math.inf and math.isfinite(arguments.effect):
        effect, least = arguments.effect, MIN_SEEDS
        power_at = functools.partial(power.normal_power, gap=effect + margin, sd=sd)
    else:
        raise SimgateError("--sd must be a positive number, and --effect a finite one")
    if effect + margin <= 1e-12:
        raise SimgateError(
            f"no number of seeds can do: a true difference of {effect:+.3g} is not inside a "
            f"margin of {margin:g}"
        )
    needed = power.seeds_for(power_at, arguments.power, least)
    count = f"{needed:,}" if needed else f"Over {power.MAX_PLANNED_SEEDS:,}"
    claim = f"no worse by {margin:g}" if margin else "better"
    yield f"{count} paired seeds give {arguments.power:.0%} power to show the candidate {claim}."
    if seeds := arguments.seeds:
        yield f"{seeds:,} paired seeds give {power_at(seeds) if seeds >= least else 0:.0%} power."


def _discordant_chances(arguments: argparse.Namespace) -> tuple[float, float]:
    base, rate, discordance = (
        arguments.baseline_rate,
        arguments.candidate_rate,
        arguments.discordance,
    )
    rate = base if rate is None else rate
    if not (0 <= base <= 1 and 0 <= rate <= 1):
        raise SimgateError("rates are fractions from 0 to 1, such as 0.8")
    if discordance is None:
        return rate * (1 - base), base * (1 - rate)
    least, most = abs(rate - base), min(rate + base, 2 - rate - base)
    if not least - 1e-9 <= discordance <= most + 1e-9:
        raise SimgateError(f"with these rates, --discordance is from {least:.3g} to {most:.3g}")
    return max(0, discordance + rate - base) / 2, max(0, discordance - rate + base) / 2


def _suite_plan(arguments: argparse.Namespace) -> Iterator[str]:
    from pytest_simgate.design.levels import format_seeds
    from pytest_simgate.plugin.discovery import declared_experiments
    from pytest_simgate.plugin.side_run import side_run
    from pytest_simgate.results.describe import gate_name
    from pytest_simgate.results.forecast import Forecast

    workers = arguments.workers
    if arguments.pilot_seeds < 0 or workers < 1:
        raise SimgateError("--pilot-seeds must be 0 or more, and --workers 1 or more")
    designs = [experiment.design() for experiment in declared_experiments(arguments.suite)]
    if not arguments.pilot_seeds:
        yield from _stages(designs, None, workers)
        return
    seeds, burned = _pilot_seeds(designs, arguments.pilot_seeds)
    kind = "burned seeds" if burned else "seeds outside the design (add them to burned_seeds)"
    yield f"Pilot on {kind}: {format_seeds(seeds)}\n"
    options = [f"--simgate-seeds={format_seeds(seeds)}", *[f"-n{workers}"] * (workers > 1)]
    with side_run(arguments.suite, options) as pilot:
        forecast = Forecast({design.name: design for design in designs}, pilot)
    yield from _stages(designs, forecast, workers)
    for gate in forecast.gates:
        yield f"\n{gate_name(gate)}"
        lines = list(forecast.outlook(gate, arguments.power))
        if gate.status == "incomplete":
            lines.append(f"no result in the pilot: {gate.message}")
        yield from (f"  {line}" for line in lines or ["checks no interval"])
    yield from (f"\nWARNING {warning}" for warning in forecast.warnings())


def _pilot_seeds(designs: Sequence[Design], count: int) -> tuple[list[int], bool]:
    """Never a seed that any of the experiments evaluates on, and whether they are burned."""
    evaluated = {seed for design in designs for seed in design.seeds}
    burned = sorted({seed for design in designs for seed in design.burned_seeds} - evaluated)
    first_unused = max(evaluated) + 1
    return burned[:count] or list(range(first_unused, first_unused + count)), bool(burned)


def _stages(designs: Sequence[Design], forecast: Forecast | None, workers: int) -> Iterator[str]:
    rows = []
    for design in designs:
        for stage in (stage for stage in design.stages if stage.cells):
            remark = f"{len(stage.cells)} × {stage.seed_count:,} seeds"
            remark += ", if its condition holds" * stage.conditional
            remark += f", at most; may stop from {design.looks[0]}" * bool(design.sequential)
            time_s = forecast.stage_s(stage) / workers if forecast else 0.0
            rows.append((stage.key, len(stage.cells) * stage.seed_count, time_s, remark))
    total_cases, total_s = sum(row[1] for row in rows), sum(row[2] for row in rows)
    rows.append(("total", total_cases, total_s, f"projected with -n {workers}" if forecast else ""))
    width = max(len(row[0]) for row in rows)
    yield f"{'stage':<{width}}{'cases':>9}{'time' if forecast else '':>10}".rstrip()
    for name, cases, time_s, remark in rows:
        time = str(timedelta(seconds=math.ceil(time_s))) if forecast else ""
        yield f"{name:<{width}}{cases:>9,}{time:>10}  {remark}".rstrip()
