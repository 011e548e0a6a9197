"""The best policy: a race on shared seeds, which a policy leaves once the leader has beaten it."""

from collections.abc import Iterable, Mapping
from functools import cache
from statistics import fmean

from pytest_simgate import Estimate, Results, Verdict
from pytest_simgate.errors import DesignError
from pytest_simgate.protocols import wording
from pytest_simgate.protocols.base import GivenPolicy
from pytest_simgate.protocols.pictures import attach_forest
from pytest_simgate.protocols.policies.contest import SUCCESS, Contest, Tasks
from pytest_simgate.stats.base import Bounds
from pytest_simgate.stats.ranking import pairwise_confidence, rank_intervals, rank_text

TIED = "tied"
MOST_POLICIES = 50
TOLERANCE = 0.05  # of the metric's range
HORIZON = 1.0  # over the tolerance squared: about the pairs that a close race takes


class Race(Contest):
    """Only a comparison with the truly best policy can mislead, so only those share the error."""

    tolerance: float

    @property
    def confidence(self) -> float:
        return pairwise_confidence(len(self.arms))

    def standing(self, results: Results) -> list[str]:
        """The policies that are not shown to be beaten, the leader first.

        Read from the data alone, since a user's own gate may keep any of them running.
        """
        scores = {policy: list(self.scores(results, policy).values()) for policy in self.arms}
        counts = {policy: min(map(len, scores[policy])) for policy in scores}

        @cache
        def order_at(count: int) -> list[str]:
            ran = [policy for policy in scores if counts[policy] >= count]
            means = {p: fmean(each.first(count).values.mean() for each in scores[p]) for p in ran}
            return sorted(ran, key=lambda policy: -means[policy])

        leaders = {policy: order_at(counts[policy])[0] for policy in scores}
        unbeaten = [
            policy
            for policy, leader in leaders.items()
            if leader == policy or self.advantage(results, leader, policy).low <= 0
        ]
        return [p for p in order_at(min(counts[each] for each in unbeaten)) if p in unbeaten]

    def advantage(self, results: Results, one: str, other: str) -> Estimate:
        ours, theirs = self.scores(results, one), self.scores(results, other)
        return ours.difference(theirs, confidence=self.confidence)


def best_policy(
    tasks: Tasks,
    *,
    policies: Mapping[str, GivenPolicy],
    seeds: Iterable[int] = range(1000),
    tolerance: float | None = None,
    name: str = "best_policy",
    metric: str = SUCCESS,
    bounds: Bounds | None = None,
    burned_seeds: Iterable[int] | None = None,
) -> Race:
    """Which policy is within `tolerance` of the best, with 95% confidence?

    Args:
        policies: From 2 to 50, by name. The verdict is the winner's name, or `tied`.
        tolerance: How far below the best the winner may be. By default 0.05 of the metric's range.
        tasks, seeds, name, metric, bounds, burned_seeds: As for `policy_gate`.
    """
    if not isinstance(policies, Mapping) or not 2 <= len(policies) <= MOST_POLICIES:
        raise DesignError(
            f"name from 2 to {MOST_POLICIES} policies: policies={{'10k': 'lab:load?step=10', ...}}"
        )
    if TIED in policies:
        raise DesignError(f"{TIED!r} is the verdict when no policy wins: use another name")
    race = Race(
        name,
        seeds,
        tasks,
        policies,
        metric=metric,
        bounds=bounds,
        burned_seeds=burned_seeds,
        question="Which of these policies is best?",
        limits=[
            "It speaks for these tasks, in simulation, and not for others like them.",
            "A winner is picked for its score, so that score is likely to flatter it.",
        ],
    )
    race.tolerance = tolerance = race.margin_of("tolerance", tolerance, TOLERANCE)
    race.freeze(tolerance=tolerance)
    # With two policies left, 16 pairs between looks still give eight workers four episodes each.
    race.look(
        first_pairs=20,
        first_seeds=2,
        every_pairs=16,
        every_seeds=1,
        horizon_pairs=HORIZON * ((race.ceiling - race.floor) / tolerance) ** 2,
    )
    race.gate(race.test(test_the_leader_is_near_the_best))
    race.verdict(race.test(test_verdict))
    return race


def test_the_leader_is_near_the_best(race: Race, results: Results) -> None:
    """No rival beats the leader by more than the tolerance, and the leader is off its floor."""
    leader, *rivals = race.standing(results)
    gaps = {rival: race.advantage(results, leader, rival) for rival in rivals}
    level = race.scores(results, leader).mean(confidence=race.confidence)
    settled = level.at_least(race.floor + race.tolerance)
    if gaps:
        settled &= results.all_at_least(list(gaps.values()), -race.tolerance)
    results.keep_running([] if settled.holds else [leader, *rivals])
    assert settled


def test_verdict(race: Race, results: Results) -> Verdict:
    leader, *rivals = race.standing(results)
    levels = {policy: race.scores(results, policy).mean() for policy in race.arms}
    order = sorted(levels, key=lambda policy: (policy != leader, -levels[policy].point))
    ranks = rank_intervals(order, lambda one, other: race.advantage(results, one, other))
    places = {policy: rank_text(*ranks[policy]) for policy in order}
    for policy in order:
        level = levels[policy]
        results.note(f"{policy}: {race.shown(level)} in {level.n} episodes, {places[policy]}.")
    rows = {f"{policy}, {places[policy]}": (levels[policy], None) for policy in order}
    attach_forest("Where each policy stands", rows, f"{race.metric} {race.where}")

    results.rests_on(race.advantage(results, leader, order[1]))
    score = (
        f"{race.metric} is {race.shown(levels[leader])} {race.where}, against "
        f"{race.shown(levels[order[1]])} for {order[1]}"
    )
    if not results.failed(test_the_leader_is_near_the_best):
        margin = wording.amount(race.metric, race.tolerance)
        return Verdict(leader, f"{leader} is the best, or within {margin} of it. Its {score}.")
    tied = [leader, *rivals]
    is_low = levels[leader].point <= race.floor + race.tolerance
    remedy = (
        "No policy is clear of the floor." if is_low else "More seeds are needed, or more starts."
    )
    return Verdict(
        TIED, f"Cannot tell. Still tied: {', '.join(tied)}. The leader's {score}. {remedy}"
    )
