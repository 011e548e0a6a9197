"""What a sequential experiment still needs, once its gates have been tried on the seeds so far."""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

from pytest_simgate.design.design import Design
from pytest_simgate.results.computing import compute
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.results.recipe import NO_CHANGE, Column, IntervalRecipe
from pytest_simgate.stats.estimate import Check, Estimate, Inconclusive
from pytest_simgate.stats.sequential import harm_confidences, out_of_reach

Cell = tuple[str, str]  # arm and tier


class Need(NamedTuple):
    """Of one gate."""

    cells: set[Cell]  # in which more seeds could change its answer
    suspect_cells: set[Cell]  # those of them in which it looks like failing
    has_failed: bool


def need_of(evidence: Evidence, ending: BaseException | None, design: Design, seeds: int) -> Need:
    """`ending` is what the gate raised, at the look that has this many seeds."""
    every_cell = set(design.stages[0].cells)
    if isinstance(ending, Inconclusive):
        has_failed = is_lost(evidence, ending.check)
    else:
        has_failed = ending is not None and any(c.outcome == "fails" for c in evidence.checks)
    if has_failed:
        return Need(set(), set(), has_failed=True)
    if evidence.wanted_arms is not None:
        return Need({c for c in every_cell if c[0] in evidence.wanted_arms}, set(), False)

    def cells_of(columns: Collection[Column]) -> set[Cell]:
        """None, if it rests on a cell that has stopped, or on a fixed number of seeds."""
        can_move = all(c.is_cut and c.seed_count == seeds for c in columns)
        return {(c.arm, c.tier) for c in columns if can_move and c.experiment == design.name}

    need = Need(set(), set(), has_failed=False)
    for estimate, recipe in evidence.estimates:
        for check in (each for each in estimate.checks if each.outcome == "inconclusive"):
            if not _is_given_up(evidence, estimate, recipe, check):
                need.cells.update(cells := cells_of(recipe.columns))
                least, most = _ends(check)
                need.suspect_cells.update(() if least <= estimate.point <= most else cells)
        if estimate.is_provisional and ending is None:
            need.cells.update(cells_of(recipe.columns))
    for check, entry in evidence.exact_checks:
        need.cells.update(cells_of(entry.recipe.columns) if check.outcome != "fails" else ())
    # What was decided on raw values, or on no check, is known only at the last seed.
    is_unchecked = evidence.has_read(design.name) and not evidence.checks
    if evidence.read_raw_values or is_unchecked or not isinstance(ending, Inconclusive | None):
        need.cells.update(every_cell)
    return need


def cells_to_run(design: Design, needs: Collection[Need], running: Iterable[Cell]) -> set[Cell]:
    assert design.sequential
    cells = {cell for need in needs for cell in need.cells}
    if design.sequential.stop_at_first_failure and any(need.has_failed for need in needs):
        # The run is red. Where cells stop apart, it costs little to name the other culprits too.
        cells = {c for need in needs for c in need.suspect_cells if design.sequential.by_cell}
    cells |= {(design.follows[arm], tier) for arm, tier in cells if arm in design.follows}
    return set(running) & cells if design.sequential.by_cell or not cells else set(running)


def is_lost(evidence: Evidence, check: Check) -> bool:
    """Whether an undecided margin is out of reach, and a change in that direction is shown.

    The check stays inconclusive, since the loss is not shown to exceed the margin. Its gate fails.
    """
    if check.parts:
        lost = [part.outcome == "fails" or is_lost(evidence, part) for part in check.parts]
        return any(lost) if check.kind == "and" else all(lost)
    for estimate, recipe in evidence.estimates:
        if check in estimate.checks and check.outcome == "inconclusive":
            return _is_lost(evidence, estimate, recipe, check)
    return False


def _is_lost(evidence: Evidence, estimate: Estimate, recipe: IntervalRecipe, check: Check) -> bool:
    column, null = recipe.columns[0], NO_CHANGE.get(recipe.operation)
    design = evidence.table.designs[column.experiment]
    if not design.sequential or not _is_a_margin(check, null) or estimate.caveat:
        return False
    if column.is_cut and not _is_out_of_reach(design, estimate, column, check):
        return False
    tiers = len({each.tier for each in recipe.columns if each.arm == column.arm})
    confidences = harm_confidences([tiers * n for n in design.looks], estimate.confidence)
    confidence = confidences[design.look_at(column.seed_count)]
    shown = compute(evidence.table, IntervalRecipe(recipe.operation, recipe.columns, confidence))
    least, most = _ends(check)
    assert null is not None
    return (shown.high < null and least > -math.inf) or (shown.low > null and most < math.inf)


def _is_given_up(
    evidence: Evidence, estimate: Estimate, recipe: IntervalRecipe, check: Check
) -> bool:
    """A margin is followed until it holds or is lost, so that a regression is called one."""
    if _is_a_margin(check, NO_CHANGE.get(recipe.operation)):
        return _is_lost(evidence, estimate, recipe, check)
    column = recipe.columns[0]
    design = evidence.table.designs[column.experiment]
    can_give_up = column.is_cut and check.kind != "excludes"
    return can_give_up and _is_out_of_reach(design, estimate, column, check)


def _is_a_margin(check: Check, null: float | None) -> bool:
    least, most = _ends(check)
    return null is not None and check.kind != "excludes" and least < null < most


def _is_out_of_reach(design: Design, estimate: Estimate, column: Column, check: Check) -> bool:
    least, most = _ends(check)
    return out_of_reach(
        estimate,
        seeds=design.looks[design.look_at(column.seed_count)],
        looks=design.looks,
        confidence=estimate.confidence,
        horizon=design.sequential.horizon if design.sequential else None,
        at_least=least,
        at_most=most,
    )


def _ends(check: Check) -> tuple[float, float]:
    least = check.bounds[0] if check.kind in ("at_least", "within") else -math.inf
    return least, check.bounds[-1] if check.kind in ("at_most", "within") else math.inf
