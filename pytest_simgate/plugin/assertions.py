"""Sees whether a gate reached an assertion. One that reached none could not have failed."""

import ast
import linecache
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from pytest_simgate.errors import DesignError
from pytest_simgate.file_walk import LIBRARY, is_project_file, source_file
from pytest_simgate.stats.estimate import Check

_PROTOCOLS = str(Path(LIBRARY, "protocols"))
_ASSERTING_CALLS = ("assert", "raises")  # as other packages name theirs: np.testing.assert_equal
_FAILING_CALLS = ("fail", "pause")
_CHECKS = ("at_least", "at_most", "within", "excludes", "identical_to", "none")


class _Lines(NamedTuple):
    judging: dict[int, int]  # how often a line must be reached to have judged something
    always_true: set[int]
    generating: set[int]  # of `assert all(... for ...)`, which judges once it yields


class Assertions:
    def __init__(self, gates: Iterable[Callable[..., Any]]) -> None:
        self._lines_of = cache(_read_lines)
        for gate in gates:  # now, so that editing a suite during its run changes nothing
            self._lines_of(_file_of(gate))

    def required(self, gate: Callable[..., Any]) -> AbstractContextManager[None]:
        return _must_assert(_Watch(_file_of(gate), self._lines_of))


def _file_of(gate: Any) -> str:
    return source_file(gate.__code__, gate.__globals__)


@contextmanager
def _must_assert(watch: "_Watch") -> Iterator[None]:
    __tracebackhide__ = True
    other = sys.gettrace()
    # Python has one tracer. A debugger's is left alone, and coverage's waits for the gate to end.
    if other and not type(getattr(other, "__self__", other)).__module__.startswith("coverage"):
        yield
        return
    sys.settrace(watch.on_call)
    try:
        yield
    finally:
        if is_ours := sys.gettrace() in (None, watch.on_call):  # else breakpoint() took over
            sys.settrace(other)
    if watch.always_true:
        raise DesignError(
            f"a check at {watch.always_true} can never fail: it is in a tuple, a generator or an "
            "assert's message, or is uncalled or unasserted. Give each check an `assert` of its own"
        )
    if is_ours and not watch.has_asserted:
        raise DesignError(
            "this gate asserted nothing, so it could not have failed: "
            "is a loop empty, or an `assert` missing?"
        )


class _Watch:
    def __init__(self, own_file: str, lines_of: Callable[[str], _Lines]) -> None:
        self._own_file, self._lines_of = own_file, lines_of
        self._visits: Counter[tuple[str, int]] = Counter()
        self.has_asserted = False
        self.always_true = ""

    def on_call(self, frame: FrameType, *_: object) -> Any:
        code, file = frame.f_code, _file_in(frame)
        if file == self._own_file or _is_watched(file):
            if always_true := self._lines_of(file).always_true:
                for line in always_true & {line for *_, line in code.co_lines()}:
                    self.always_true = f"{Path(file).name}:{line}"
            return self._on_line
        asker = frame.f_back if code is Check.__bool__.__code__ else None
        is_asserted = asker and asker.f_lineno in self._lines_of(_file_in(asker)).judging
        if is_asserted or code.co_name.startswith(_ASSERTING_CALLS):
            self._stop()
        return None

    def _on_line(self, frame: FrameType, event: str, yielded: object) -> Any:
        place, code = (_file_in(frame), frame.f_lineno), frame.f_code
        has_yielded = event == "return" and code.co_name == "<genexpr>" and yielded is not None
        if has_yielded and code.co_firstlineno in self._lines_of(place[0]).generating:
            self._stop()
        if event == "line" and (needed := self._lines_of(place[0]).judging.get(place[1])):
            self._visits[place] += 1
            if self._visits[place] >= needed:
                self._stop()
        return self._on_line

    def _stop(self) -> None:
        self.has_asserted = True
        sys.settrace(None)


@cache
def _is_watched(file: str) -> bool:
    return file.startswith(_PROTOCOLS) or is_project_file(file)


def _file_in(frame: FrameType) -> str:
    return source_file(frame.f_code, frame.f_globals)


def _read_lines(file: str) -> _Lines:
    linecache.checkcache(file)
    lines = _Lines({}, set(), set())
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:  # not Python, as a compiled template's
        return lines
    loop_lines = {n.lineno for n in ast.walk(tree) if isinstance(n, (ast.For, ast.While))}
    caught = {each for node in ast.walk(tree) for each in _caught_in(node)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and getattr(node.value, "attr", "") in ("holds", "fails"):
            lines.always_true.add(node.lineno)
        elif isinstance(node, ast.Assert) and node not in caught:
            if _is_always_true(node.test) or _called(node.msg) in _CHECKS:
                lines.always_true.add(node.lineno)
            elif isinstance(items := _items_of_all(node.test), ast.GeneratorExp):
                lines.generating.add(items.lineno)
            elif isinstance(items, (ast.ListComp, ast.SetComp)):
                lines.judging[node.lineno] = 3  # the assert, the first item and the one after
            else:
                span = range(node.lineno, (node.end_lineno or 0) + 1)
                lines.judging.update(dict.fromkeys(span, 1 + (node.lineno in loop_lines)))
        elif isinstance(node, ast.FunctionDef) and any(map(_fails_outright, ast.walk(node))):
            for choice in ast.walk(node):
                if isinstance(choice, (ast.If, ast.Try, ast.Match)) or _fails_outright(choice):
                    first = choice.body[0] if isinstance(choice, ast.Try) else choice
                    lines.judging.setdefault(getattr(first, "test", first).lineno, 1)  # type: ignore[union-attr]
    return lines


def _is_always_true(test: ast.expr) -> bool:
    is_uncalled = isinstance(test, ast.Attribute) and test.attr in ("all", "any")
    if isinstance(test, ast.Call) and getattr(test.func, "attr", "") in ("all", "any"):  # numpy's
        return any(isinstance(each, ast.GeneratorExp) for each in test.args)
    is_tuple = isinstance(test, ast.Tuple) and bool(test.elts)
    return is_uncalled or is_tuple or isinstance(test, (ast.GeneratorExp, ast.Lambda))


def _items_of_all(test: ast.expr) -> ast.expr | None:
    return (
        test.args[0]
        if isinstance(test, ast.Call) and test.args and _called(test) == "all"
        else None
    )


def _fails_outright(node: ast.AST) -> bool:
    is_false = isinstance(node, ast.Assert) and isinstance(node.test, ast.Constant)
    return isinstance(node, ast.Raise) or is_false or _called(node) in _FAILING_CALLS


def _called(node: ast.AST | None) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "attr", getattr(function, "id", ""))


def _caught_in(node: ast.AST) -> Iterator[ast.AST]:
    """What a `try` holds, if a failed assert there would go no further."""
    for handler in node.handlers if isinstance(node, ast.Try) else ():
        kinds = ast.unparse(handler.type) if handler.type else "Exception"
        if re.search(r"\b(AssertionError|(Base)?Exception)\b", kinds) and not any(
            map(_fails_outright, ast.walk(handler))
        ):
            yield from (each for part in node.body for each in ast.walk(part))  # type: ignore[attr-defined]
