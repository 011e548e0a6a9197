"""Sees whether a gate reached an assertion. One that reached none could not have failed."""

import ast
import linecache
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
_COMPREHENSIONS = (ast.GeneratorExp, ast.ListComp, ast.SetComp)


class _Lines(NamedTuple):
    judging: dict[int, int]  # how often a line must be reached to have judged something
    always_true: set[int]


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
            f"the assert at {watch.always_true} can never fail, since a tuple, a generator or an "
            "uncalled method is always true: assert each check, or call .all()"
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

    def _on_line(self, frame: FrameType, event: str, _: object) -> Any:
        place = _file_in(frame), frame.f_lineno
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
    lines = _Lines({}, set())
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:  # not Python, as a compiled template's
        return lines
    loop_lines = {n.lineno for n in ast.walk(tree) if isinstance(n, (ast.For, ast.While))}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert):
            if _is_always_true(node.test):
                lines.always_true.add(node.lineno)
            elif _is_all_of_a_generator(node.test):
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
    is_tuple = isinstance(test, ast.Tuple) and bool(test.elts)
    return is_uncalled or is_tuple or isinstance(test, (ast.GeneratorExp, ast.Lambda))


def _is_all_of_a_generator(test: ast.expr) -> bool:
    return (
        isinstance(test, ast.Call)
        and ast.unparse(test.func) == "all"
        and any(isinstance(each, _COMPREHENSIONS) for each in test.args)
    )


def _fails_outright(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return getattr(node.func, "attr", getattr(node.func, "id", "")) in _FAILING_CALLS
    is_false = isinstance(node, ast.Assert) and isinstance(node.test, ast.Constant)
    return isinstance(node, ast.Raise) or is_false
