"""Numbers the rows of several sheets so that rows with equal keys have equal numbers."""

import array
import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.compare.sheet import Sheet

Numbers = list[NDArray[np.int64]]  # an array for each sheet


def numbered(
    sheets: Sequence[Sheet], columns: Sequence[Sequence[str]], within: Numbers, remedy: str
) -> Numbers:
    """From 0, in ascending order of `within` and then of each sheet's `columns`."""
    numbers = np.concatenate(within)
    for names in zip(*columns, strict=True):
        sides = (sheet.filled_keys(name, remedy) for sheet, name in zip(sheets, names, strict=True))
        numbers = joined(numbers, _ranks(list(itertools.chain(*sides))))
    return np.split(numbers, np.cumsum([len(sheet) for sheet in sheets])[:-1])


def joined(first: NDArray, second: NDArray) -> NDArray[np.int64]:
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def first_rows(numbers: NDArray) -> NDArray:
    """The first row of each number, in ascending order of the numbers."""
    return np.unique(numbers, return_index=True)[1]


def repeats(numbers: NDArray) -> bool:
    return bool(np.bincount(numbers).max() > 1)


def rows_alone(numbers: Numbers) -> list[NDArray]:
    """For each sheet, the first row of every number that some other sheet lacks."""
    size = max(each.max() for each in numbers) + 1
    is_shared = np.all([np.bincount(each, minlength=size) > 0 for each in numbers], axis=0)
    lonely = [np.flatnonzero(~is_shared[each]) for each in numbers]
    return [rows[first_rows(each[rows])] for each, rows in zip(numbers, lonely, strict=True)]


def _ranks(keys: list[Any]) -> NDArray[np.int64]:
    with suppress(TypeError, OverflowError):  # quick, where all are whole numbers that fit
        return np.unique(array.array("q", keys), return_inverse=True)[1]
    try:
        order = sorted(set(keys))
    except TypeError:  # numbers and text in one column
        order = sorted(set(keys), key=str)
    return np.fromiter(map(dict(zip(order, itertools.count())).__getitem__, keys), np.int64)
