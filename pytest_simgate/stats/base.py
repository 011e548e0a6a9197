"""What every method returns, and the arithmetic of confidence levels."""

from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist

from pytest_simgate.errors import DesignError

Bounds = tuple[float, float]  # the lowest and highest value that a metric can take


@dataclass(frozen=True)
class Interval:
    """A two-sided interval. Ends are infinite, and `point` NaN, where nothing is known.

    A non-empty `caveat` says why the interval cannot be trusted; no check may rest on it.
    """

    point: float
    low: float
    high: float
    n: int
    p_value: float | None
    method: str
    caveat: str = ""
    guard: tuple[float, float] | None = None  # slightly wider ends, which a check must clear too
    is_provisional: bool = False  # from an early look, at which a check may fail but not hold


def tail(confidence: float) -> float:
    """The chance of missing on one side, which is a check's false-pass rate."""
    if not 0 < confidence < 1:
        raise DesignError(f"confidence must lie between 0 and 1, such as 0.95; got {confidence}")
    return (1 - confidence) / 2


def checked_confidence(confidence: float) -> float:
    """As a user gives it. At a half or less it is surely an error rate, given by mistake."""
    if not (isinstance(confidence, Real) and 0.5 < confidence < 1):
        raise DesignError(
            f"confidence must lie above 0.5 and below 1, and is {confidence!r}: "
            "for an error rate of 0.05, write confidence=0.95"
        )
    return float(confidence)


def critical_z(confidence: float) -> float:
    return -NormalDist().inv_cdf(tail(confidence))
