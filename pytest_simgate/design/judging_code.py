"""What a suite's gates rest on, wherever in the project it lives, found by following their names.

Only what judging reaches is kept. The rest of the project is the thing under test.
"""

import ast
import dataclasses
import inspect
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

from pytest_simgate.design.experiment import ROLES_ATTRIBUTE
from pytest_simgate.design.normalised import normalised
from pytest_simgate.digests import file_sha256, short_sha256
from pytest_simgate.file_walk import is_project_file, source_file

_ABSENT = object()
_SETTINGS_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_LONGEST_VALUE = 100_000  # characters. Anything longer is data, not a threshold


class JudgingCode:
    """`found` has each function's source and each plain value, by `module.name`."""

    def __init__(
        self, frozen_folder: Path, is_own: Callable[[str], bool] = is_project_file
    ) -> None:
        self.found: dict[str, str] = {}
        self._frozen_folder, self._is_own = frozen_folder.resolve(), is_own
        self._seen: dict[int, object] = {}  # held, so that no id is used again
        self._tree = cache(lambda file: ast.parse(Path(file).read_bytes()))
        self._givens: Any = None

    def add(self, judge: object, givens: Iterable[Any] = ()) -> None:
        """`givens` are what pytest hands each item of a gate."""
        for self._givens in givens:
            for name, value in self._givens.values():
                if value is not None:
                    self._follow(value, name)
        self._follow(judge, "argument")

    def _follow(self, value: Any, name: str) -> None:
        if isinstance(value, Path) or (isinstance(value, str) and value.startswith(os.sep)):
            self._keep_file(Path(value))  # not its place, which differs between checkouts
        elif (text := _plain_text(value)) is not None:
            self._keep(name, text)
        elif id(value) not in self._seen and not _runs_episodes(value):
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
        if isinstance(value, ModuleType):  # handed on whole, so any of its values may be read
            is_own = self._is_own(vars(value).get("__file__") or "<")
            public = ((n, m) for n, m in vars(value).items() if is_own and not n.startswith("_"))
            return [(n, m) for n, m in public if _plain_text(m) is not None]
        if self._is_in_own_module(type(value)):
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
            for part in ast.walk(node):
                self._follow_what_is_looked_up(part, file)

    def _follow_what_is_looked_up(self, node: ast.AST, file: Path) -> None:
        """Files, options, fixtures and environment variables, by the names in the source."""
        givens = self._givens
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if Path(node.value).suffix in _SETTINGS_SUFFIXES:
                for folder in (file.parent, *([givens.root] if givens else [])):
                    self._keep_file(folder / node.value)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "attr", "") == "option":
            self._keep_hashed(
                f"option {node.attr}", givens and givens.asked("getoption", node.attr)
            )
        elif isinstance(node, (ast.Call, ast.Subscript)):
            source, keys = (
                (node.func, node.args) if isinstance(node, ast.Call) else (node.value, [node.slice])
            )
            if keys and isinstance(key := getattr(keys[0], "value", None), str):
                spelled = ast.unparse(source)
                method = spelled.rpartition(".")[2]
                if re.search(r"\b(environ|environ\.get|getenv)$", spelled):
                    self._keep_hashed(f"environment variable {key}", os.environ.get(key))
                elif givens and method in ("getoption", "getini"):
                    self._keep_hashed(f"option {key}", givens.asked(method, key))
                elif givens and method == "getfixturevalue":
                    self._follow(givens.asked(method, key), key)

    def _keep_hashed(self, name: str, value: object) -> None:
        """It may be a secret."""
        self._keep(name, f"sha256_{short_sha256(value)}")

    def _keep_file(self, path: Path) -> None:
        with suppress(OSError, ValueError):
            if path.suffix in _SETTINGS_SUFFIXES and path.is_file():
                self._keep(f"file {path.name}", f"sha256_{file_sha256(path)}")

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


def _runs_episodes(value: object) -> bool:
    roles = vars(value).get(ROLES_ATTRIBUTE, ()) if isinstance(value, FunctionType) else ()
    return any(role.kind == "case" for role in roles)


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
            if isinstance(owner, type) and _plain_text(plain := getattr(owner, node.attr, _ABSENT)):
                return plain
            file = vars(owner).get("__file__") if isinstance(owner, ModuleType) else ""
            if file is None or (file and is_project_file(file)):  # None is a namespace package
                return vars(owner).get(node.attr, _ABSENT)
        return _ABSENT

    pending = [function]
    for node in pending:  # the longest name that resolves: `limits.MARGIN`, and not `limits` too
        if (value := resolved(node)) is not _ABSENT:
            yield ast.unparse(node), value
        else:
            pending += ast.iter_child_nodes(node)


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
