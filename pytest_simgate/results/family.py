"""Holm's correction, for asking several questions and claiming whichever answers yes."""

from collections.abc import Sequence

from pytest_simgate.errors import DesignError
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.stats.estimate import Check, Estimate, judge


def holm(evidence: Evidence, estimates: Sequence[Estimate], value: float) -> list[Check]:
    """Step down through intervals rather than p-values, so that caveats and looks still apply."""
    recipes = dict(evidence.estimates)
    if not estimates or not all(estimate in recipes for estimate in estimates):
        raise DesignError("a family is a list of one or more estimates made from these results")

    def corrected(estimate: Estimate, members: int) -> Estimate:
        recipe = recipes[estimate]
        confidence = 1 - (1 - estimate.confidence) / members
        return evidence.estimate(recipe.operation, recipe.columns, estimate.label, confidence)

    deciding: dict[Estimate, Estimate] = {}
    unsettled, members = list(dict.fromkeys(estimates)), 0
    while unsettled and len(unsettled) != members:
        members = len(unsettled)
        deciding |= {each: corrected(each, members) for each in unsettled}
        unsettled = [e for e in unsettled if judge("excludes", (value,), deciding[e]) != "holds"]
    evidence.estimates[:] = [
        (each, recipe)
        for each, recipe in evidence.estimates
        if each in recipes or each in deciding.values()
    ]
    checks = [deciding[each].excludes(value) for each in estimates]
    for check in checks:
        check.family = tuple(checks)
    return checks
