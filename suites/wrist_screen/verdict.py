"""The rules that name the finding, once every abort gate has passed."""

from itertools import combinations

from fixtures.wrist import pictures
from pytest_simgate import Estimate, Results, Verdict
from suites.wrist_screen.protocol import (
    MARGIN_CM,
    POLICIES,
    W0,
    W1,
    W2,
    W3,
    W4,
    effect,
    is_saturated,
    scores,
    subtle,
)  # fmt: skip

SUCCESS_FLOOR = 0.2
DOSES = (W0, W3, W4)  # W1 is an endpoint: a black frame is no point on a scale of honesty


def finding(results: Results, footage_name: str) -> Verdict:
    arms = (W1, W2, W3, W4) if results.ran(subtle) else (W1, W3)
    effects = {(policy, arm): effect(results, arm, policy) for policy in POLICIES for arm in arms}
    verdict, payloads = _named(results, effects)
    real = scores(results, "real")
    pictures.attach_behaviour_against_honesty(
        effects,
        {arm: scores(results, arm).auroc(real) for arm in (W0, *arms)},
        scores(results, W0, "reset").auroc(scores(results, "real", "reset")),
        payloads,
        MARGIN_CM,
        footage_name,
    )
    for policy in POLICIES:
        if results.sample("success", arm=W0, tier=policy).values.mean() < SUCCESS_FLOOR:
            results.note(f"{policy} is near its success floor: see suites/twin_success.")
    return verdict


def _named(
    results: Results, effects: dict[tuple[str, str], Estimate]
) -> tuple[Verdict, dict[str, Estimate]]:
    def negligible(*arms: str) -> bool:
        chosen = [effects[policy, arm] for policy in POLICIES for arm in arms]
        return {each.within(-MARGIN_CM, MARGIN_CM).holds for each in chosen} == {True}

    margin = f"by more than {MARGIN_CM:g} cm"
    if negligible(W1):
        return Verdict("F-null", f"Even a black wrist frame moves neither policy {margin}."), {}
    if not results.ran(subtle):
        return Verdict("inconclusive", "Neither use nor neglect of the wrist was shown."), {}
    if negligible(W3, W4):
        sentence = f"The wrist is used, but how real the arm looks moves neither policy {margin}."
        return Verdict("F-flat", sentence), {}

    family = [(policy, arm) for policy in POLICIES for arm in (W3, W4)]
    checks = results.each_excludes([effects[cell] for cell in family], 0)
    moved = {policy for (policy, _), check in zip(family, checks, strict=True) if check.holds}
    live = [p for p in POLICIES if p in moved and _in_order_of_honesty(results, p)]
    if not live:
        why = "not in the order of honesty" if moved else "neither shown nor ruled out"
        return Verdict("inconclusive", f"The wrist is used. An effect of W3 or W4 is {why}."), {}
    sentence = f"How real the arm looks moves {' and '.join(live)}, in the order of honesty."
    doses = [arm for arm in DOSES if not is_saturated(results, arm)]  # the rest are endpoints
    if W0 not in doses or len(doses) < 2:
        return Verdict("F-live", f"{sentence} The honesty axis is saturated: no slope is fit."), {}
    payloads = {policy: _payload(results, policy, doses) for policy in live}
    worth = " and ".join(f"{payload} cm for {policy}" for policy, payload in payloads.items())
    sentence += f" Bringing W0's honesty to its level at reset would change progress by {worth}."
    if len(doses) < len(DOSES):
        sentence += f" The slope rests on {' and '.join(doses)} alone, since the rest saturate."
    at_reset = scores(results, W0, "reset").auroc(scores(results, "real", "reset"))
    if at_reset.point > _fakeness(results, W0):
        sentence += " With this footage W0 is less honest at reset than in manipulation."
    return Verdict("F-live", sentence), payloads


def _in_order_of_honesty(results: Results, policy: str) -> bool:
    """Every difference that is shown between two doses runs the same way along the honesty axis."""
    by_honesty = sorted(DOSES, key=lambda arm: _fakeness(results, arm))
    progress = [results.sample("progress_cm", arm=arm, tier=policy) for arm in by_honesty]
    steps = [faker.difference(truer) for truer, faker in combinations(progress, 2)]
    return len({step.point > 0 for step in steps if step.excludes(0).holds}) == 1


def _fakeness(results: Results, arm: str) -> float:
    if is_saturated(results, W0):
        return float(scores(results, arm).values.mean())
    return scores(results, arm).auroc(scores(results, "real")).point


def _payload(results: Results, policy: str, doses: list[str]) -> Estimate:
    return results.dose_response(
        [results.sample("progress_cm", arm=arm, tier=policy) for arm in doses],
        [scores(results, arm) for arm in doses],
        reference=scores(results, "real"),
        target=scores(results, W0, "reset"),
        target_reference=scores(results, "real", "reset"),
    )
