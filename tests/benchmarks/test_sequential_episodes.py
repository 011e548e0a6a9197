"""Pairs needed to gate "success is no worse by 0.10": the sequential rule against a fixed design.

Every path of wins and losses is followed with its probability, so the figures have no sampling
error. Decisions come from the shipped intervals, confidences and rule for giving up.
"""

import numpy as np

from pytest_simgate.stats.base import Interval
from pytest_simgate.stats.proportions import tango
from pytest_simgate.stats.sequential import look_confidences, out_of_reach

MARGIN = 0.10
LOOKS = range(20, 401, 10)
# The chances that only the candidate succeeds, and that only the baseline does.
SCENARIOS = [(0, 0), (0.025, 0.025), (0.1, 0.1), (0.05, 0.15), (0.03, 0.28), (0.01, 0.5)]
POWERED_FOR = (0.1, 0.1)
AT_THE_MARGIN = [(win, win + MARGIN) for win in (0.005, *np.linspace(0, 0.45, 19))]


class Rule:
    def __init__(self, looks):
        self.looks = looks
        self.passes, self.stops = {}, {}
        undecided = np.ones((1, 1), bool)
        for n, step, confidence in self._schedule():
            for _ in range(step):
                undecided = add_a_pair(undecided, 1 / 3, 1 / 3) > 0
            wins, losses = np.nonzero(undecided)
            low, high = tango(wins, losses, n, confidence)
            give_up = [
                out_of_reach(Interval(*row, n, None, ""), seeds=n, looks=looks, at_least=-MARGIN)
                for row in zip((wins - losses) / n, low, high, strict=True)
            ]
            self.passes[n], self.stops[n] = np.zeros((2, n + 1, n + 1), bool)
            self.passes[n][wins, losses] = low >= -MARGIN
            self.stops[n][wins, losses] = (low >= -MARGIN) | (high < -MARGIN) | give_up
            undecided &= ~self.stops[n]

    def pass_rate(self, scenario):
        return self._follow(*scenario)[0]

    def mean_pairs(self, scenario):
        return self._follow(*scenario)[1]

    def _schedule(self):
        steps = np.diff([0, *self.looks])
        return zip(self.looks, steps, look_confidences(self.looks), strict=True)

    def _follow(self, win, loss):
        chance, passed, pairs = np.ones((1, 1)), 0.0, 0.0
        for n, step, _ in self._schedule():
            pairs += step * chance.sum()
            for _ in range(step):
                chance = add_a_pair(chance, win, loss)
            passed += chance[self.passes[n]].sum()
            chance[self.stops[n]] = 0
        return float(passed), float(pairs)


def add_a_pair(chance, win, loss):
    grown = np.pad(chance * max(0, 1 - win - loss), (0, 1))
    grown[1:, :-1] += chance * win
    grown[:-1, 1:] += chance * loss
    return grown


def test_sequential_episodes(publish):
    rule = Rule(LOOKS)
    fixed = next(n for n in range(210, 400) if Rule([n]).pass_rate(POWERED_FOR) >= 0.9)
    pairs = [rule.mean_pairs(scenario) for scenario in SCENARIOS]
    power = rule.pass_rate(POWERED_FOR)
    false_pass = max(rule.pass_rate(scenario) for scenario in AT_THE_MARGIN)

    publish(
        "sequential_episodes",
        ours=2 * float(np.mean(pairs)),
        baseline=2 * fixed,
        unit="episodes",
        power=power,
        false_pass=false_pass,
        pairs_by_scenario=[round(each, 1) for each in pairs],
    )
    assert false_pass <= 0.025
    assert power >= 0.9
    assert fixed / np.mean(pairs) >= 2.5
