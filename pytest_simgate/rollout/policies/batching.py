"""Answers several workers' questions in one call, with the bits that each would get alone."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.policies import wire

FIRST_ROWS_CHECKED = 4


class Row(NamedTuple):
    text: str  # a model pads its instructions to the longest, so each new one is checked
    question: bytes


class Batcher:
    """A model's last bits follow the size of its batch, so every call has the same size."""

    def __init__(self, answer: Callable[[list[Any]], Sequence[Any]], size: int) -> None:
        self._answer, self._size = answer, size
        self._alone: dict[Row, bytes] = {}  # answers to the rows that were checked
        self._fault: SetupError | None = None

    def answers(self, rows: list[Row]) -> list[bytes]:
        for row in rows:
            is_new_text = all(row.text != each.text for each in self._alone)
            if row not in self._alone and (is_new_text or len(self._alone) < FIRST_ROWS_CHECKED):
                self._check(row)
        # The padding is a row whose answer is known, so each call that has room checks again.
        return self._checked(rows + [next(iter(self._alone))] * (self._size - len(rows)))[
            : len(rows)
        ]

    def _check(self, row: Row) -> None:
        answers = self._checked([row] * self._size)
        if len(set(answers)) > 1:
            self._refuse("its place in the batch")
        self._alone[row] = answers[0]
        if (first := next(iter(self._alone))) != row:
            self._checked([(row, first)[slot % 2] for slot in range(self._size)])

    def _checked(self, rows: list[Row]) -> list[bytes]:
        if self._fault:
            raise self._fault
        answers = [*map(wire.dumps, self._answer([pickle.loads(row.question) for row in rows]))]
        if any(self._alone.get(row, got) != got for row, got in zip(rows, answers, strict=True)):
            self._refuse("the other rows of the batch, or on earlier calls")
        return answers

    def _refuse(self, cause: str) -> None:
        self._fault = SetupError(
            f"with batch={self._size}, the policy's answer to an observation depends on {cause}, "
            "so episodes would follow the timing of the workers. Put its network in eval mode, "
            "keep no state and draw any noise from each observation's `seed`. A CPU may round the "
            "last rows otherwise, which a multiple of 8 often avoids. Or else leave batch= out"
        )
        raise self._fault
