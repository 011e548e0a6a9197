"""An estimate, and the three-way checks that gates assert on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Literal, NoReturn

from pytest_simgate.errors import DesignError
from pytest_simgate.stats.base import Interval
from pytest_simgate.stats.uncalled import methods_have_no_truth

Outcome = Literal["fails", "inconclusive", "holds"]
_WEAKEST_FIRST: tuple[Outcome, ...] = ("fails", "inconclusive", "holds")


class Inconclusive(Exception):
    """The truth of a check was asked for, and the data do not settle it."""

    def __init__(self, check: "Check") -> None:
        super().__init__(check.claim)
        self.check = check


@dataclass(eq=False, repr=False)
class Check:
    """A claim that holds, fails or is inconclusive. `a | b` and `a & b` combine two.

    Taking the truth value of an inconclusive check ends the gate as inconclusive, so neither
    `assert check` nor `assert not check` can pass on it. Nor can a gate that leaves unread a check
    that does not hold.

    Attributes:
        holds, fails: To branch on. Both are false if it is inconclusive.
    """

    claim: str
    outcome: Outcome
    kind: str = ""
    bounds: tuple[float, ...] = ()
    parts: tuple["Check", ...] = ()
    family: Sequence["Check"] = ()  # asked as one question, so reading any answers for all
    waived: bool = False  # then its truth value is True, whatever its outcome
    # Remembered, so that neither forgetting `assert` nor catching Inconclusive can pass a gate.
    consulted: bool = False
    ended_gate: bool = False

    @property
    def holds(self) -> bool:
        return self._consult() == "holds"

    @property
    def fails(self) -> bool:
        return self._consult() == "fails"

    def __bool__(self) -> bool:
        __tracebackhide__ = True
        if self._consult() == "inconclusive" and not self.waived:
            self._end_gate()
            raise Inconclusive(self)
        return self.waived or self.holds

    def __eq__(self, other: object) -> bool:
        return bool(self) is other if isinstance(other, bool) else self is other

    __hash__ = object.__hash__

    def __or__(self, other: "Check") -> "Check":
        outcome = max(self.outcome, other.outcome, key=_WEAKEST_FIRST.index)
        return self._joined("or", other, outcome)

    def __and__(self, other: "Check") -> "Check":
        outcome = min(self.outcome, other.outcome, key=_WEAKEST_FIRST.index)
        return self._joined("and", other, outcome)

    def __repr__(self) -> str:
        return f"<{self.claim}: {self.outcome}>"

    def _joined(self, word: str, other: "Check", outcome: Outcome) -> "Check":
        claim = f"{self.claim}, {word} {other.claim}"
        return Check(claim, outcome, word, parts=(self, other), waived=self.waived or other.waived)

    def _consult(self) -> Outcome:
        for each in (self, *self.family):
            each.consulted = True
        for part in self.parts:
            part._consult()
        return self.outcome

    def _end_gate(self) -> None:
        self.ended_gate = True
        for part in self.parts:
            part._end_gate()


def judge(kind: str, bounds: tuple[float, ...], interval: Interval) -> Outcome:
    """Decide the check named `kind` from the whole interval, never from its point."""
    low, high = interval.guard or (interval.low, interval.high)
    if interval.caveat:
        return "inconclusive"
    if kind == "excludes":
        holds, fails = low > bounds[0] or high < bounds[0], low == high == bounds[0]
    else:
        least = -math.inf if kind == "at_most" else bounds[0]
        most = math.inf if kind == "at_least" else bounds[-1]
        holds, fails = least <= low and high <= most, high < least or low > most
    return (
        "holds" if holds and not interval.is_provisional else "fails" if fails else "inconclusive"
    )


@methods_have_no_truth
@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Interval):
    """A point with its interval. Compare it only through its checks: `estimate > 0.5` is an error.

    Attributes:
        point, low, high: The estimate and the ends of its interval.
        n, p_value: The episodes or pairs behind it, and for a comparison its p-value.
    """

    label: str = ""
    confidence: float = 0.95
    checks: list[Check] = field(default_factory=list)
    waives_checks: bool = False

    def at_least(self, bound: float) -> Check:
        """Holds if the interval lies at or above `bound`, and fails if it lies below."""
        return self._check("at_least", bound)

    def at_most(self, bound: float) -> Check:
        """Holds if the interval lies at or below `bound`, and fails if it lies above."""
        return self._check("at_most", bound)

    def within(self, low: float, high: float) -> Check:
        """Holds if the interval lies inside, and fails if it lies outside."""
        if low > high:
            raise DesignError(f"within({low}, {high}) is empty: give the lower bound first")
        return self._check("within", low, high)

    def excludes(self, value: float) -> Check:
        """Holds if the interval does not contain `value`, and fails only if it is exactly that."""
        return self._check("excludes", value)

    def _check(self, kind: str, *given: float) -> Check:
        bounds = tuple(float(bound) for bound in given)
        if any(math.isnan(bound) for bound in bounds):
            raise DesignError(f"{kind} needs a number as its bound, not NaN")
        claim = f"{self.label} {kind.replace('_', ' ')} {' to '.join(f'{b:g}' for b in bounds)}"
        outcome = judge(kind, bounds, self)
        self.checks.append(Check(claim, outcome, kind, bounds, waived=self.waives_checks))
        return self.checks[-1]

    def __str__(self) -> str:
        return f"{self.point:.3g} [{self.low:.3g}, {self.high:.3g}]"

    def __repr__(self) -> str:
        return f"<{self.label} = {self}, n={self.n}>"

    def _refuse(self, _other: object = None) -> NoReturn:
        raise TypeError(
            "an estimate is an interval, so it has no order or truth value: use .at_least(x), "
            ".at_most(x), .within(low, high) or .excludes(x), or read .point"
        )

    __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __abs__ = __float__ = _refuse

    def __eq__(self, other: object) -> bool:
        return self._refuse() if isinstance(other, Real) else self is other

    __hash__ = object.__hash__
