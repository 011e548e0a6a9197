"""What every method returns, and the arithmetic of confidence levels."""

from dataclasses import dataclass
from statistics import NormalDist

from pytest_simgate.errors import DesignError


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


def tail(confidence: float) -> float:
    """The chance of missing on one side, which is a check's false-pass rate."""
    if not 0 < confidence < 1:
        raise DesignError(f"confidence must lie between 0 and 1, such as 0.95; got {confidence}")
    return (1 - confidence) / 2


def critical_z(confidence: float) -> float:
    return -NormalDist().inv_cdf(tail(confidence))
