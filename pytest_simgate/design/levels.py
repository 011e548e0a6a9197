"""Checks on the seeds and names that a design is made of."""

import hashlib
import math
import operator
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import islice
from numbers import Real
from typing import Any

from pytest_simgate.errors import DesignError, unknown

MAX_CASES = 1_000_000
MAX_TIMEOUT_S = 30 * 24 * 3600
# Names become pytest ids and file names.
_NAME = re.compile(r"\w[\w.+=@ -]{0,79}")


def checked_name(kind: str, name: object) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise DesignError(
            f"{name!r} cannot name {kind}s: use a string of up to 80 letters, digits, spaces "
            "and _ . + = @ - that starts with a letter or digit"
        )
    return name


def checked_levels(kind: str, names: Iterable[str]) -> list[str]:
    if isinstance(names, str):
        raise DesignError(f"{kind}s must be a list of names: write {kind}s=[{names!r}]")
    levels = [checked_name(kind, name) for name in names]
    _refuse_empty_or_repeated(kind, levels)
    return levels


def chosen_levels(kind: str, names: Iterable[str] | None, valid: list[str]) -> list[str]:
    """The named subset of `valid`, or all of it."""
    chosen = valid if names is None else checked_levels(kind, names)
    for name in chosen:
        if name not in valid:
            raise unknown(kind, name, valid)
    return chosen


def checked_seeds(seeds: Iterable[int]) -> list[int]:
    try:
        listed = [operator.index(seed) for seed in islice(seeds, MAX_CASES + 1)]
    except TypeError:
        raise DesignError("seeds must be a sequence of whole numbers, like range(100)") from None
    if len(listed) > MAX_CASES:
        raise DesignError(f"more than {MAX_CASES:,} seeds: split the experiment")
    _refuse_empty_or_repeated("seed", listed)
    return listed


def checked_timeout_s(given: Any) -> float | None:
    is_number = isinstance(given, Real) and not isinstance(given, bool)
    if given is not None and not (is_number and 0 <= given <= MAX_TIMEOUT_S):
        raise DesignError(
            f"timeout_s is {given!r}: give a number of seconds up to {MAX_TIMEOUT_S:,} (30 days), "
            "or None for no limit"
        )
    return float(given) if given else None


def checked_bounds(bounds: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
    try:
        ends = {metric: (float(low), float(high)) for metric, (low, high) in bounds.items()}
        if all(-math.inf < low < high < math.inf for low, high in ends.values()):
            return ends
    except (TypeError, ValueError, AttributeError):
        pass
    raise DesignError(
        f"bounds is {bounds!r}: give each metric the lowest and highest value that it can take, "
        "both finite, as in {'progress_cm': (0, 20)}"
    )


def shuffled(seeds: Iterable[int]) -> list[int]:
    """In an order that has nothing to do with their numbers, and is the same on every machine."""
    return sorted(seeds, key=lambda seed: hashlib.sha256(str(seed).encode()).digest())


def parse_seeds(text: str) -> list[int]:
    """Read `0-9,42`, where ranges include both ends."""
    ranges = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise DesignError(f"cannot read seeds {part!r}: write them like 0-9 or 3,7,20-29")
        ranges.append(range(int(match[1]), int(match[2] or match[1]) + 1))
    return checked_seeds(seed for span in ranges for seed in span)


def format_seeds(seeds: Iterable[int]) -> str:
    """The inverse of `parse_seeds`."""
    spans: list[list[int]] = []
    for seed in seeds:
        if spans and seed == spans[-1][1] + 1:
            spans[-1][1] = seed
        else:
            spans.append([seed, seed])
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in spans)


def _refuse_empty_or_repeated(kind: str, values: Sequence[Hashable]) -> None:
    if not values:
        raise DesignError(f"no {kind}s are declared: give at least one")
    if repeated := [str(value) for value, count in Counter(values).items() if count > 1]:
        raise DesignError(f"duplicate {kind}s: {', '.join(repeated[:10])}. List each {kind} once")
