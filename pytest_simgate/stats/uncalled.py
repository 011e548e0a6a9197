"""A method is always true, so `assert sample.all` without its brackets would always pass."""

from collections.abc import Callable
from functools import partial, update_wrapper
from types import FunctionType
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)


def methods_have_no_truth(cls: Class) -> Class:
    for name, member in list(vars(cls).items()):
        if isinstance(member, FunctionType) and not name.startswith("_"):
            setattr(cls, name, _Method(member))
    return cls


class _Method:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        update_wrapper(self, function)  # type: ignore[arg-type]

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self._function if instance is None else _Uncalled(self._function, instance)


class _Uncalled(partial):
    def __repr__(self) -> str:
        return f"{self.args[0]!r}.{self.func.__name__}"

    def __bool__(self) -> bool:
        __tracebackhide__ = True
        name = self.func.__name__
        raise TypeError(f".{name} is a method, and checks nothing until called: write .{name}(...)")
