"""Turns the suite's samples into findings, in words."""

import math
from collections.abc import Mapping
from itertools import pairwise

from fixtures.robosuite_tasks.ladder import RETAINED
from fixtures.robosuite_tasks.search import DIRECTIONS, BreakingPoint
from pytest_simgate import Estimate, Results, Sample, Verdict


def point_rule(retention: Estimate, nominal: Estimate, mild: Estimate) -> str:
    outcome = "pass" if retention.point >= RETAINED else "fail"
    return (
        f"The plain point rule, which ignores the interval, would {outcome}: "
        f"{retention.point:.2f} against {RETAINED:.2f}. "
        f"Success with Wilson intervals: nominal {nominal}, mild {mild}."
    )


def seeds_to_film(success: Sample) -> list[int]:
    """Every failure and the first success."""
    outcomes = dict(zip(success.seeds, success.values, strict=True))
    succeeded = [seed for seed in outcomes if outcomes[seed]]
    return [seed for seed in outcomes if not outcomes[seed]] + succeeded[:1]


def of_ladder(results: Results, ladder: Mapping[str, Sample]) -> Verdict:
    """`ladder` holds the successes by tier, from nominal to the harshest."""
    nominal, *stressed = ladder
    retention = {tier: ladder[tier].ratio(ladder[nominal]) for tier in stressed}
    moved = results.each_excludes(list(retention.values()), 1)
    degraded = [
        tier
        for tier, check in zip(stressed, moved, strict=True)
        if check.holds and retention[tier].point < 1
    ]
    harshest = f"Retention at {stressed[-1]} is {retention[stressed[-1]]}."
    if degraded:
        tier = degraded[0]
        name = "sensitive"
        sentence = (
            f"Degradation is first shown at {tier}: retention {retention[tier]}, "
            f"exact McNemar p = {retention[tier].p_value:.2g}."
        ) + f" {harshest}" * (tier != stressed[-1])
    elif all(each.at_least(RETAINED).holds for each in retention.values()):
        name = "insensitive"
        sentence = (
            f"No tier shows degradation, and each keeps at least {RETAINED:.2f}. {harshest} "
            "That shows reproducibility, not robustness: the ladder never reached a limit."
        )
    else:
        name = "inconclusive"
        sentence = f"No tier shows degradation, but a large loss is not ruled out. {harshest}"
    return Verdict(name, f"{sentence} {_rises(ladder)}")


def of_breaking_points(points: Mapping[str, BreakingPoint]) -> Verdict:
    tuned = {name: DIRECTIONS[name].tuned_factor for name in points}
    listed = "; ".join(breaking_words(name, each) for name, each in points.items())
    sentence = f"Retention falls to {RETAINED:.2f} at {listed}."
    if any(each.high <= tuned[name] for name, each in points.items()):
        return Verdict("breaks-inside-tuned-range", sentence)
    if all(each.low >= tuned[name] for name, each in points.items()):
        return Verdict("holds-through-tuned-range", sentence)
    return Verdict("inconclusive", sentence)


def breaking_words(name: str, found: BreakingPoint) -> str:
    direction = DIRECTIONS[name]
    point, low, high = (
        f"{factor:.3g}" if math.isfinite(factor) else f">{direction.last_factor:g}"
        for factor in (found.point, found.low, found.high)
    )
    return f"{direction.label} {point} [{low}, {high}]"


def _rises(ladder: Mapping[str, Sample]) -> str:
    rises = [
        f"from {milder} to {harsher} by {step.point:.2f} (exact McNemar p = {step.p_value:.2g})"
        for milder, harsher in pairwise(ladder)
        if (step := ladder[harsher].difference(ladder[milder])).point > 0
    ]
    if not rises:
        return "Success never rises with stress."
    return f"Not monotonic: success rises {' and '.join(rises)}."
