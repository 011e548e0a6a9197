"""What a suite's gates rest on, wherever in the project it lives, found by following their names.

Only what judging reaches is kept. The rest of the project is the thing under test.
"""

import ast
import dataclasses
import inspect
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

from pytest_simgate.design.normalised import normalised
from pytest_simgate.file_walk import is_project_file, source_file

_ABSENT = object()
_LONGEST_VALUE = 100_000  # characters. Anything longer is data, not a threshold


class JudgingCode:
    """`found` has each function's source and each plain value, by `module.name`."""

    def __init__(
        self,
        judges: Iterable[object],
        frozen_folder: Path,
        is_own: Callable[[str], bool] = is_project_file,
    ) -> None:
        self.found: dict[str, str] = {}
        self._frozen_folder, self._is_own = frozen_folder.resolve(), is_own
        self._seen: dict[int, object] = {}  # held, so that no id is used again
        self._tree = cache(lambda file: ast.parse(Path(file).read_bytes()))
        for judge in judges:
            self._follow(judge, "argument")

    def _follow(self, value: Any, name: str) -> None:
        if (text := _plain_text(value)) is not None:
            self._keep(name, text)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            if isinstance(value, FunctionType):
                self._read(value)
            for part_name, part in self._parts(value):
                self._follow(part, f"{name}.{part_name}")

    def _parts(self, value: Any) -> Iterable[tuple[Any, Any]]:
        if isinstance(value, dict):
            return list(value.items())
        if isinstance(value, (list, tuple)):
            return enumerate(value)
        if isinstance(value, partial):
            return enumerate([value.func, value.args, value.keywords])
        if isinstance(value, MethodType):
            return enumerate([value.__func__, value.__self__])
        if isinstance(value, property):
            return enumerate([value.fget])
        if isinstance(value, cached_property):
            return enumerate([value.func])
        if isinstance(value, type):
            members = vars(value).items() if self._is_in_own_module(value) else ()
            own = [(n, m) for n, m in members if not n.startswith("_") or not _plain_text(m)]
            return [*own, *(("base", base) for base in value.__bases__)]
        if not isinstance(value, ModuleType) and self._is_in_own_module(type(value)):
            return [("class", type(value)), *_fields(value).items()]
        wrapped = inspect.getattr_static(value, "__wrapped__", None)
        wrapped = value.__func__ if isinstance(value, (staticmethod, classmethod)) else wrapped
        return [] if wrapped is None else [("wrapped", wrapped)]

    def _is_in_own_module(self, cls: type) -> bool:
        file = getattr(sys.modules.get(cls.__module__), "__file__", None)
        return bool(file and self._is_own(file))

    def _read(self, function: FunctionType) -> None:
        code = function.__code__
        file = Path(source_file(code, function.__globals__))
        if not self._is_own(str(file)):
            return
        name = f"{file.stem}.{function.__qualname__}"
        enclosed = {}
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                enclosed[variable] = cell.cell_contents
        if function.__defaults__ or function.__kwdefaults__:
            self._follow([function.__defaults__, function.__kwdefaults__], f"{name} defaults")
        for node in filter(partial(_defines, code), ast.walk(self._tree(file))):
            if not file.resolve().is_relative_to(self._frozen_folder):
                self._keep(name, "\n".join(normalised(ast.unparse(node))))
            local = {*code.co_varnames, *code.co_cellvars}
            scope = {n: v for n, v in function.__globals__.items() if n not in local} | enclosed
            scope |= self._imported_within(node, function.__globals__.get("__package__"))
            for dotted, value in _references(node, scope):
                self._follow(value, f"{file.stem}.{dotted}")

    def _imported_within(self, function: ast.AST, package: str | None) -> dict[str, Any]:
        def own_module(name: str) -> ModuleType | None:
            top = find_spec(name.partition(".")[0])
            places = [top.origin, *(top.submodule_search_locations or ())] if top else []
            return import_module(name) if any(p and self._is_own(p) for p in places) else None

        found: dict[str, Any] = {}
        for node in ast.walk(function):
            with suppress(ImportError, ValueError):  # the gate will say so when it gets there
                if isinstance(node, ast.Import):
                    for alias in (each for each in node.names if own_module(each.name)):
                        bound = alias.name if alias.asname else alias.name.partition(".")[0]
                        found[alias.asname or bound] = sys.modules[bound]
                elif isinstance(node, ast.ImportFrom):
                    name = resolve_name("." * node.level + (node.module or ""), package)
                    for alias in node.names if (module := own_module(name)) else ():
                        member = getattr(module, alias.name, _ABSENT)
                        found[alias.asname or alias.name] = (
                            import_module(f"{name}.{alias.name}") if member is _ABSENT else member
                        )
        return found

    def _keep(self, name: str, text: str) -> None:
        while self.found.setdefault(name, text) != text:
            name += "'"  # two lambdas, or two files of one name


def _defines(code: Any, node: ast.AST) -> bool:
    if isinstance(node, ast.Lambda):
        return code.co_name == "<lambda>" and node.lineno == code.co_firstlineno
    if not (isinstance(node, ast.FunctionDef) and node.name == code.co_name):
        return False
    first_line = min([node.lineno, *(each.lineno for each in node.decorator_list)])
    return first_line <= code.co_firstlineno <= node.lineno


def _references(function: ast.AST, scope: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    def resolved(node: ast.AST) -> Any:
        if isinstance(node, ast.Name):
            return scope.get(node.id, _ABSENT)
        if isinstance(node, ast.Attribute):
            owner = resolved(node.value)
            file = vars(owner).get("__file__") if isinstance(owner, ModuleType) else ""
            if file is None or (file and is_project_file(file)):  # None is a namespace package
                return vars(owner).get(node.attr, _ABSENT)
        return _ABSENT

    for node in ast.walk(function):
        if (value := resolved(node)) is not _ABSENT:
            yield ast.unparse(node), value


def _fields(instance: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(instance):
        return {each.name: getattr(instance, each.name) for each in dataclasses.fields(instance)}
    return dict(getattr(instance, "__dict__", {}))


def _plain_text(value: object) -> str | None:
    def listed(each: Any) -> object:
        if isinstance(each, (set, frozenset)):
            return sorted(each)
        if isinstance(each, range):
            return repr(each)
        if type(each).__module__ == "numpy" and getattr(each, "size", 0) < _LONGEST_VALUE:
            return each.tolist()
        if type(each).__name__ in ("SimpleNamespace", "Namespace"):
            return vars(each)
        raise TypeError

    try:
        return json.dumps(value, default=listed, ensure_ascii=False)[:_LONGEST_VALUE]
    except (TypeError, ValueError, AttributeError):
        return None
