"""Corrections for asking several questions and claiming whichever answers yes."""

from collections.abc import Iterable, Mapping

from pytest_simgate.errors import DesignError
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.stats.estimate import Check, Estimate, judge

Estimates = Iterable[Estimate] | Mapping[str, Estimate]


def family_of(evidence: Evidence, given: Estimates) -> list[Estimate]:
    estimates = list(given.values() if isinstance(given, Mapping) else given)
    known = dict(evidence.estimates)
    if not estimates or not all(isinstance(e, Estimate) and e in known for e in estimates):
        raise DesignError("a family is a list of one or more estimates made from these results")
    return estimates


def bonferroni(evidence: Evidence, given: Estimates) -> list[Estimate]:
    """For whether any differs, this is as strong as Holm's method."""
    estimates = family_of(evidence, given)
    return [_corrected(evidence, each, len(set(estimates))) for each in estimates]


def _corrected(evidence: Evidence, estimate: Estimate, members: int) -> Estimate:
    recipe = dict(evidence.estimates)[estimate]
    confidence = 1 - (1 - estimate.confidence) / members
    return evidence.estimate(recipe.operation, recipe.columns, estimate.label, confidence)


def holm(evidence: Evidence, given: Estimates, value: float) -> list[Check]:
    """Step down through intervals rather than p-values, so that caveats and looks still apply."""
    estimates, recipes = family_of(evidence, given), dict(evidence.estimates)
    deciding: dict[Estimate, Estimate] = {}
    unsettled, members = list(dict.fromkeys(estimates)), 0
    while unsettled and len(unsettled) != members:
        members = len(unsettled)
        deciding |= {each: _corrected(evidence, each, members) for each in unsettled}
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
