"""Answers several workers' questions in one call, with the bits that each would get alone."""

import pickle
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.policies import wire

FIRST_CALLS_CHECKED, FULL_CALLS_PER_CHECK = 3, 16


class Row(NamedTuple):
    text: str  # a model pads its instructions to the longest, so each new one is checked
    question: bytes


class Batcher:
    """A model's last bits follow the size of its batch, so every call has the same size."""

    def __init__(self, answer: Callable[[list[Any]], Sequence[Any]], size: int) -> None:
        self._answer, self._size = answer, size
        self._last: dict[Row, bytes] = {}  # the last call's rows, with their answers
        self._texts: set[str] = set()
        self._calls = 0
        self._fault: SetupError | None = None

    def answers(self, rows: list[Row]) -> list[bytes]:
        """Each call is padded with rows of the last, whose answers must not have moved."""
        self._calls += 1
        earlier = list(self._last) or rows
        for row in rows:
            if self._calls <= FIRST_CALLS_CHECKED or row.text not in self._texts:
                self._check(row, earlier[0])
        answers = self._checked([*rows, *islice(cycle(earlier), self._size - len(rows))])
        if len(rows) == self._size and not self._calls % FULL_CALLS_PER_CHECK:
            self._checked([*rows[1:], rows[0]])
        self._last = dict(zip(rows, answers, strict=False))
        return answers[: len(rows)]

    def _check(self, row: Row, other: Row) -> None:
        self._texts.add(row.text)
        self._checked([row] * self._size)
        self._checked([(other, row)[slot % 2] for slot in range(self._size)])

    def _checked(self, rows: list[Row]) -> list[bytes]:
        if self._fault:
            raise self._fault
        answers = [*map(wire.dumps, self._answer([pickle.loads(row.question) for row in rows]))]
        if len({*zip(rows, answers, strict=True)}) > len({*rows}):
            self._refuse("its place in the batch")
        for row, answer in zip(rows, answers, strict=True):
            if self._last.setdefault(row, answer) != answer:
                self._refuse("the other rows of the batch, or on earlier calls")
        return answers

    def _refuse(self, cause: str) -> None:
        self._fault = SetupError(
            f"with batch={self._size}, the policy's answer to an observation depends on {cause}, "
            "so episodes would follow the timing of the workers. Leave batch= out, or try a "
            "multiple of 8, since a CPU may round the last rows otherwise. A policy of your own "
            "must be in eval mode, keep no state and draw any noise from each observation's `seed`"
        )
        raise self._fault
