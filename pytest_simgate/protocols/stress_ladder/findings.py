"""Turns the stress protocols' samples into findings, in words."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

from pytest_simgate import Estimate, Results, Sample, Verdict
from pytest_simgate.protocols import wording
from pytest_simgate.protocols.stress_ladder.ladder import RETAINED
from pytest_simgate.protocols.stress_ladder.search import BreakingPoint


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
    tier = next(iter(degraded), stressed[-1])
    results.rests_on(retention[tier])
    levels = wording.against(ladder[tier], ladder[nominal])
    size = f"At {tier}, the policy {levels} with no stress: retention {retention[tier]}"
    if degraded:
        name = "sensitive"
        harshest = f" Retention at {stressed[-1]} is {retention[stressed[-1]]}."
        sentence = (
            f"First at {tier} stress. {size}, exact McNemar p = {retention[tier].p_value:.2g}."
        )
        sentence += harshest * (tier != stressed[-1])
    elif all(each.at_least(RETAINED).holds for each in retention.values()):
        name = "insensitive"
        sentence = (
            f"Nowhere on this ladder. {size}. Every tier keeps at least {RETAINED:.2f}. "
            "That shows reproducibility, not robustness: the ladder never reached a limit, "
            "and scales the friction of surfaces, not that inside joints."
        )
    else:
        name = "inconclusive"
        sentence = f"Cannot tell. {size}. No tier shows a loss, but a large one is not ruled out."
    return Verdict(name, f"{sentence} {_rises(ladder)}")


def of_breaking_points(points: Sequence[BreakingPoint]) -> Verdict:
    sentence = (
        f"It loses {1 - RETAINED:.0%} of its successes at {'; '.join(map(breaking_words, points))}."
    )
    if any(each.high <= each.direction.tuned_factor for each in points):
        return Verdict("breaks-inside-tuned-range", f"Inside its tuned range. {sentence}")
    if all(each.low >= each.direction.tuned_factor for each in points):
        return Verdict("holds-through-tuned-range", f"Outside its tuned range. {sentence}")
    return Verdict("inconclusive", f"Cannot tell. {sentence}")


def breaking_words(found: BreakingPoint) -> str:
    direction = found.direction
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
