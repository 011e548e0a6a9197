"""The rules that name the finding, once every gate has passed. It claims only what ran."""

from itertools import combinations

from pytest_simgate import Estimate, Results, Verdict
from pytest_simgate.protocols.base import not_asked
from pytest_simgate.protocols.wrist_screen import pictures
from pytest_simgate.protocols.wrist_screen.arms import W0, W1, W2, W3, W4
from pytest_simgate.protocols.wrist_screen.honesty import can_order_looks
from pytest_simgate.protocols.wrist_screen.screen import Screen

SUCCESS_FLOOR = 0.2
_TREATMENTS = {W3: "blurring the arm", W4: "the second look"}


class _Finding:
    def __init__(self, screen: Screen, results: Results) -> None:
        self.screen, self.results = screen, results
        self.is_used = results.ran(screen.subtle)
        blurred = screen.blur is not None and results.ran(screen.blur)
        self.looks = [W3] * blurred + [W4] * (self.is_used and W4 in screen.arms)
        self.arms = [W1, *[W2] * self.is_used, *self.looks]
        self.effects = {
            (policy, arm): screen.effect(results, arm, policy)
            for policy in screen.policies
            for arm in self.arms
        }
        self.payloads: dict[str, Estimate] = {}

    def verdict(self) -> Verdict:
        screen, rules = self.screen, self.screen.rules
        by_margin = f"{rules.metric} by more than {rules.margin:g}{rules.unit}"
        gaps = not_asked(self._gaps())
        if self._are_negligible([W1]):
            sentence = f"Even a black wrist frame does not change {by_margin}: {self._sizes([W1])}."
            others = screen.other_views()
            return Verdict("inconclusive" if others else "F-null", sentence + others + gaps)
        if not self.is_used:
            sentence = f"Neither use nor neglect of the wrist was shown: {self._sizes([W1])}."
            return Verdict("inconclusive", sentence + gaps)

        used = f"The wrist is used: a black frame changes {rules.metric} by {self._sizes([W1])}."
        if not self.looks:
            return Verdict("F-used", f"{used}{gaps}")
        asked = " or ".join(_TREATMENTS[arm] for arm in self.looks)
        if self._are_negligible(self.looks):
            others = screen.other_views()
            return Verdict(
                "F-flat", f"{used} But {asked} does not change {by_margin}.{others}{gaps}"
            )
        family = [(policy, arm) for policy in screen.policies for arm in self.looks]
        checks = self.results.each_excludes([self.effects[cell] for cell in family], 0)
        moved = [cell for cell, check in zip(family, checks, strict=True) if check.holds]
        if not moved:
            sentence = f"An effect of {asked} is neither shown nor ruled out."
            return Verdict("inconclusive", f"{used} {sentence}{gaps}")

        sizes = " ".join(
            f"{_TREATMENTS[arm].capitalize()} changes {rules.metric} by "
            f"{self.effects[policy, arm]}{rules.unit} for {policy}."
            for policy, arm in moved
        )
        if not can_order_looks(screen, self.results):
            return Verdict("F-looks", f"How the arm looks matters. {sizes}{gaps}")
        live = [each for each in dict(moved) if self._in_order_of_honesty(each)]
        if not live:
            return Verdict("inconclusive", f"{sizes} That is not in the order of honesty.{gaps}")
        sentence = f"How real the arm looks moves {' and '.join(live)}, in the order of honesty."
        parts = [sentence, sizes, screen.realism.caveat, self._worth(live)]
        return Verdict("F-live", " ".join(filter(None, parts)) + gaps)

    def _sizes(self, arms: list[str]) -> str:
        unit = self.screen.rules.unit
        chosen = ((cell[0], each) for cell, each in self.effects.items() if cell[1] in arms)
        return " and ".join(f"{effect}{unit} for {policy}" for policy, effect in chosen)

    def _are_negligible(self, arms: list[str]) -> bool:
        chosen = (each for (_, arm), each in self.effects.items() if arm in arms)
        return {self.screen.is_negligible(each) for each in chosen} == {True}  # checks them all

    def _gaps(self) -> list[str]:
        screen = self.screen
        can_blur = screen.can_blur(self.results)
        is_unlike = bool(screen.honesty) and not can_order_looks(screen, self.results)
        gaps = {
            "whether blurring the arm matters, for want of an arm mask": not can_blur,
            "whether a more realistic arm would help, for want of a second_look": W4
            not in screen.arms,
            "how real the frames look, for want of real footage": not screen.honesty,
            "which look is more real, since this footage does not put them in order": is_unlike,
        }
        return [gap for gap, is_open in gaps.items() if is_open]

    def _in_order_of_honesty(self, policy: str) -> bool:
        """Every difference that is shown between two looks runs the same way along that axis."""
        by_honesty = sorted([W0, *self.looks], key=self._fakeness)
        metric = self.screen.rules.metric
        outcomes = [self.results.sample(metric, arm=arm, tier=policy) for arm in by_honesty]
        steps = [faker.difference(truer) for truer, faker in combinations(outcomes, 2)]
        return len({step.point > 0 for step in steps if step.excludes(0).holds}) == 1

    def _fakeness(self, arm: str) -> float:
        if self.screen.why_by_distance(self.results):
            return float(self.screen.scores(self.results, arm).values.mean())
        return self.screen.auroc(self.results, arm).point

    def _worth(self, live: list[str]) -> str:
        """The payload: what making manipulation as honest as reset would be worth."""
        screen, results = self.screen, self.results
        # W1 and any saturated arm are endpoints: no point on a scale of honesty.
        doses = [arm for arm in (W0, *self.looks) if not screen.is_saturated(results, arm)]
        if screen.why_by_distance(results) or len(doses) < 2:
            return "AUROC cannot measure honesty here, so no payload is given."
        if screen.auroc(results, W0, "reset").point >= self._fakeness(W0):
            return "Reset is no more honest than manipulation here, so no payload is given."
        for policy in live:
            self.payloads[policy] = results.dose_response(
                [results.sample(screen.rules.metric, arm=arm, tier=policy) for arm in doses],
                [screen.scores(results, arm) for arm in doses],
                reference=screen.scores(results, "real"),
                target=screen.scores(results, W0, "reset"),
                target_reference=screen.scores(results, "real", "reset"),
            )
        unit = screen.rules.unit
        worth = " and ".join(f"{each}{unit} for {policy}" for policy, each in self.payloads.items())
        rests = f" The slope rests on {' and '.join(doses)} alone." * (len(doses) < 3)
        change = f"would change {screen.rules.metric} by {worth}"
        return f"Bringing W0's honesty to its level at reset {change}.{rests}"


def finding(screen: Screen, results: Results) -> Verdict:
    found = _Finding(screen, results)
    verdict = found.verdict()
    if screen.honesty:
        aurocs = {arm: screen.auroc(results, arm) for arm in (W0, *found.arms)}
        reset = screen.auroc(results, W0, "reset")
        pictures.attach_behaviour_against_honesty(
            screen, found.effects, aurocs, reset, found.payloads
        )
    else:
        pictures.attach_effects(screen, found.effects)
    for policy in screen.policies:
        reports_success = "success" in results.metrics(screen.seeds[0], arm=W0, tier=policy)
        success = results.sample("success", arm=W0, tier=policy).values if reports_success else None
        if success is not None and success.mean() < SUCCESS_FLOOR:
            results.note(f"{policy} is near its success floor, which weakens a null.")
    return verdict
