"""The rules that name the finding, once every gate has passed. It claims only what ran."""

from itertools import combinations

from pytest_simgate import Estimate, Results, Verdict
from pytest_simgate.protocols import wording
from pytest_simgate.protocols.base import not_asked
from pytest_simgate.protocols.wrist_screen import pictures
from pytest_simgate.protocols.wrist_screen.arms import TREATMENTS, W0, W1, W2, W3, W4
from pytest_simgate.protocols.wrist_screen.honesty import can_order_looks
from pytest_simgate.protocols.wrist_screen.screen import Screen

SUCCESS_FLOOR = 0.2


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
        name, *parts = self._answer()
        return Verdict(name, " ".join(filter(None, parts)) + not_asked(self._gaps()))

    def _answer(self) -> tuple[str, ...]:
        """The verdict's name, and its sentences."""
        screen, rules = self.screen, self.screen.rules
        within = f"within the margin of {wording.amount(rules.metric, rules.margin)}"
        if self._are_negligible([W1]):
            others = screen.other_views().strip()
            name, answer = ("inconclusive", "Cannot tell.") if others else ("F-null", "No.")
            return name, answer, self._largest([W1]), f"Even that is {within}.", others
        if not self.is_used:
            unsettled = "Neither use nor neglect of the wrist was shown."
            return "inconclusive", "Cannot tell.", self._largest([W1]), unsettled
        if not self.looks:
            return "F-used", "The wrist is used.", self._largest([W1])

        if self._are_negligible(self.looks):
            size, used = self._largest(self.looks), self._largest([W1])
            flat = f"No change to the arm's look did more, and all are {within}."
            flat = flat if len(self.looks) * len(screen.policies) > 1 else f"That is {within}."
            others = screen.other_views().strip()
            return "F-flat", "No.", size, flat, "The wrist is used, though.", used, others
        family = [(policy, arm) for policy in screen.policies for arm in self.looks]
        checks = self.results.each_excludes([self.effects[cell] for cell in family], 0)
        moved = [cell for cell, check in zip(family, checks, strict=True) if check.holds]
        if not moved:
            size, used = self._largest(self.looks), self._largest([W1])
            unsettled = "An effect of the arm's look is neither shown nor ruled out."
            return "inconclusive", "Cannot tell.", size, unsettled, "The wrist is used.", used

        (policy, arm), *others_moved = sorted(moved, key=self._magnitude, reverse=True)
        sizes = screen.size(self.results, arm, policy)
        if also := "; ".join(f"{name} with {TREATMENTS[each]}" for name, each in others_moved):
            self.results.rests_on(*(self.effects[cell] for cell in others_moved))
            sizes += f" Also moved: {also}."
        if not can_order_looks(screen, self.results):
            return "F-looks", "Yes, the arm's look matters.", sizes
        live = [each for each in dict(moved) if self._in_order_of_honesty(each)]
        if not live:
            unordered = "But behaviour does not follow how real the arm looks."
            return "inconclusive", "Cannot tell.", sizes, unordered
        ordered = f"The behaviour of {' and '.join(live)} follows how real the arm looks."
        return "F-live", "Yes.", sizes, ordered, screen.realism.caveat, self._worth(live)

    def _magnitude(self, cell: tuple[str, str]) -> float:
        return abs(self.effects[cell].point)

    def _largest(self, arms: list[str]) -> str:
        cells = (cell for cell in self.effects if cell[1] in arms)
        policy, arm = max(cells, key=self._magnitude)
        return self.screen.size(self.results, arm, policy)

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
            results.note("AUROC cannot measure fakeness here, so no payload is given.")
            return ""
        if screen.auroc(results, W0, "reset").point >= self._fakeness(W0):
            results.note("The view at reset is no less fake than later, so no payload is given.")
            return ""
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
        return f"Making the view as real throughout as it is at reset {change}.{rests}"


def finding(screen: Screen, results: Results) -> Verdict:
    found = _Finding(screen, results)
    verdict = found.verdict()
    pictures.attach_effects(screen, found.effects)
    if screen.honesty:
        aurocs = {arm: screen.auroc(results, arm) for arm in (W0, *found.arms)}
        reset = screen.auroc(results, W0, "reset")
        pictures.attach_behaviour_against_fakeness(
            screen, found.effects, aurocs, reset, found.payloads
        )
    for policy in screen.policies:
        reports_success = "success" in results.metrics(screen.seeds[0], arm=W0, tier=policy)
        success = results.sample("success", arm=W0, tier=policy).values if reports_success else None
        if success is not None and success.mean() < SUCCESS_FLOOR:
            results.note(f"{policy} is near its success floor, which weakens a null.")
    return verdict
