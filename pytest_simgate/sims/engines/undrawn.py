"""A frame that an environment has asked for, and that is drawn when anyone first looks into it."""

from collections.abc import Callable
from typing import Any
from weakref import ref

import numpy as np

from pytest_simgate.rollout.observation import Array


class Drawing:
    """One call to a renderer, and every array that has been derived from its answer."""

    def __init__(self, draw: Callable[[], Any]) -> None:
        self._draw: Callable[[], Any] | None = draw
        self._derived: list[ref[Undrawn]] = []

    def part(self, blank: Array, pick: Callable[[Any], Array]) -> "Undrawn":
        """What `pick` will make of the answer, which has the shape and type of `blank`."""
        frame = Undrawn(self, blank, pick)
        self._derived.append(ref(frame))
        return frame

    def finish(self) -> None:
        """All at once, so that a write into one frame cannot reach a copy taken before it."""
        if self._draw:
            answer, self._draw = self._draw(), None
            for frame in (each() for each in self._derived):
                if frame is not None:
                    frame._array = frame._pick(answer)


class Undrawn:
    """Stands in for an array. It can be copied, flipped and cropped without being drawn."""

    _array: Array | None = None

    def __init__(self, drawing: Drawing, blank: Array, pick: Callable[[Any], Array]) -> None:
        self._drawing, self._blank, self._pick = drawing, blank, pick
        self.shape, self.dtype, self.ndim = blank.shape, blank.dtype, blank.ndim

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray  # so that `isinstance` leads an environment down its usual branch

    def drawn(self) -> Array:
        self._drawing.finish()
        assert self._array is not None
        return self._array

    def then(self, change: Callable[[Array], Array], *, reshapes: bool = False) -> Any:
        if self._array is not None:
            return change(self._array)
        blank = change(self._blank) if reshapes else self._blank
        return self._drawing.part(blank, lambda _: change(self.drawn()))

    def copy(self, order: Any = "C") -> Any:
        return self.then(lambda array: array.copy(order))

    def __deepcopy__(self, _: object = None) -> Any:
        return self.copy("K")

    __copy__ = __deepcopy__

    def transpose(self, *axes: Any) -> Any:
        return self.then(lambda array: array.transpose(*axes), reshapes=True)

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        if all(each is None or each is ... or isinstance(each, slice) for each in parts):
            return self.then(lambda array: array[key], reshapes=True)
        return self.drawn()[key]

    def __len__(self) -> int:
        return self.shape[0]

    def __getattr__(self, name: str) -> Any:
        getattr(self._blank, name)  # asking for what no array has draws nothing
        return getattr(self.drawn(), name)


def _drawing_first(name: str) -> Callable[..., Any]:
    def method(self: Undrawn, *arguments: Any, **keywords: Any) -> Any:
        return getattr(self.drawn(), name)(*arguments, **keywords)

    return method


_OPERATORS = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_OTHERS = "eq ne lt le gt ge neg pos abs invert bool iter contains setitem repr array reduce_ex"
for _name in [
    way + each for each in _OPERATORS.split() for way in ("", "r", "i")
] + _OTHERS.split():
    setattr(Undrawn, f"__{_name}__", _drawing_first(f"__{_name}__"))
