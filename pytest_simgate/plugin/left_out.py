"""Finds gates that pytest never saw, by reading the test files that it did not import."""

import ast
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import pytest

from pytest_simgate import DECLARERS
from pytest_simgate.design.experiment import ROLES_ATTRIBUTE, Experiment, Role, Stage
from pytest_simgate.file_walk import is_project_file, shaping_files

_DECLARING = ("gate", "stage")
_NEVER_TESTS = ("node_modules", "site-packages")


class LeftOut(NamedTuple):
    file: Path
    name: str
    stage: Stage


def test_files(config: pytest.Config, top: Path) -> Iterator[Path]:
    patterns = config.getini("python_files")

    def holds_no_test(path: Path) -> bool:
        if path.suffix == ".py":
            return not any(fnmatch(path.name, each) or path.match(each) for each in patterns)
        return path.name in _NEVER_TESTS or path.is_symlink() or not path.is_dir()

    with suppress(OSError):
        yield from shaping_files(top.iterdir() if top.is_dir() else [top], skip=holds_no_test)


def declares_a_suite(file: Path) -> bool:
    """Whether a file that did not finish importing was going to bring experiments or gates."""
    tree = _parsed(file)
    mentions_us = any("pytest_simgate" in ast.unparse(each) for each in _imports(tree))
    for statement in tree.body:
        is_definition = isinstance(statement, (ast.FunctionDef, ast.ClassDef))
        for node in ast.walk(statement):
            if isinstance(node, ast.FunctionDef):
                roles = {getattr(each, "attr", "") for each in node.decorator_list}
                takes = {each.arg for each in node.args.args}
                if roles & {"episodes", "gate", "verdict"} and takes & {"record", "results"}:
                    return True
            elif mentions_us and not is_definition and _is_declarer(node):
                return True
    return False


def gates_left_out(
    config: pytest.Config, experiments: Collection[Experiment], opened_classes: Collection[object]
) -> list[LeftOut]:
    """`opened_classes` are those that pytest looked into. A node id can keep it out of others."""
    reader, prefixes = _Reader(), config.getini("python_classes")
    for file in test_files(config, config.rootpath):
        for name, member in reader.names(file).items():
            is_test = any(name.startswith(each) or fnmatch(name, each) for each in prefixes)
            if is_test and isinstance(member, type) and member not in opened_classes:
                reader.left_out += gates_of_class(file, name, member)
    return [each for each in reader.left_out if each.stage.experiment in experiments]


class _Reader:
    """Works out which live experiments, stages and modules each name of a file could stand for."""

    def __init__(self) -> None:
        self.left_out: list[LeftOut] = []
        modules = (getattr(each, "__dict__", {}) for each in list(sys.modules.values()))
        self._names: dict[Path, dict[str, Any]] = {
            Path(file).resolve(): names
            for names in modules
            if isinstance(file := names.get("__file__"), str) and is_project_file(file)
        }

    def names(self, file: Path) -> dict[str, Any]:
        if (file := file.resolve()) not in self._names:
            names = self._names[file] = {}
            tree = _parsed(file)
            for statement in _imports(tree):
                self._bind_imports(statement, file, names)
            if any(self._meanings(each) for each in names.values()):
                self._read(tree, file, names)
        return self._names[file]

    def _bind_imports(self, node: ast.Import | ast.ImportFrom, file: Path, names: dict) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                bound = alias.name if alias.asname else alias.name.partition(".")[0]
                names[alias.asname or bound] = _find(bound, [file.parent, *map(Path, sys.path)])
                continue
            places = file.parents[node.level - 1 : node.level] or [
                file.parent,
                *map(Path, sys.path),
            ]
            if module := _find(node.module or "", places):
                members = self._members(module) if alias.name == "*" else [alias.name]
                names |= {alias.asname or each: self._member(module, each) for each in members}

    def _members(self, module: "_Module") -> dict[str, Any]:
        return self.names(module.file) if module.file.exists() else {}

    def _member(self, owner: Any, name: str) -> Any:
        if isinstance(owner, _Module):
            inner = _find(name, [owner.file.parent]) if owner.file.stem == "__init__" else None
            return self._members(owner).get(name, inner)
        return owner if name in _DECLARING else getattr(owner, name, None)

    def _meanings(self, value: Any) -> list[Any]:
        if isinstance(value, (Experiment, Stage, _Module)) or _gated_by(value) or _roles_in(value):
            return [value]
        if isinstance(value, ModuleType) and is_project_file(vars(value).get("__file__") or "<"):
            return [_Module(Path(str(value.__file__)))]
        members = value.values() if type(value) is dict else value
        is_group = type(value) in (dict, list, tuple)
        return (
            [m for m in members if isinstance(m, (Experiment, Stage, _Module))] if is_group else []
        )

    def _evaluate(self, node: ast.AST, names: dict[str, Any]) -> list[Any]:
        if isinstance(node, ast.Name):
            return self._meanings(names.get(node.id))
        if isinstance(node, ast.Attribute):
            owners = self._evaluate(node.value, names)
            if node.attr in ("values", "items"):
                return owners
            return [m for each in owners for m in self._meanings(self._member(each, node.attr))]
        if _is_declarer(node) or getattr(node, "arg", "") in ("after", "reads"):
            return []
        return [m for child in ast.iter_child_nodes(node) for m in self._evaluate(child, names)]

    def _read(self, tree: ast.Module, file: Path, names: dict[str, Any]) -> None:
        decorated: dict[ast.AST, str] = {}
        for node in sorted(ast.walk(tree), key=lambda each: getattr(each, "lineno", 0)):
            if isinstance(node, (ast.Assign, ast.AnnAssign, ast.For)):
                source = node.iter if isinstance(node, ast.For) else node.value
                meant = self._evaluate(source, names) if source else []
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    names |= {n.id: meant for n in ast.walk(target) if _is_bound(n)}  # type: ignore[attr-defined]
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                decorated |= dict.fromkeys(node.decorator_list, node.name)
                for each in node.decorator_list:
                    for helper in self._evaluate(getattr(each, "func", each), names):
                        self.left_out += (LeftOut(file, node.name, s) for s in _gated_by(helper))
            elif isinstance(node, ast.ClassDef):
                for base in (m for each in node.bases for m in self._evaluate(each, names)):
                    self.left_out += gates_of_class(file, node.name, base)
            elif isinstance(node, ast.Attribute) and node.attr == "gate":
                for owner in self._evaluate(node.value, names):
                    stage = owner.final_stage if isinstance(owner, Experiment) else owner
                    if isinstance(stage, Stage):
                        name = decorated.get(node, f"line_{node.lineno}")
                        self.left_out.append(LeftOut(file, name, stage))


def gates_of_class(file: Path, name: str, cls: object) -> list[LeftOut]:
    return [LeftOut(file, f"{name}::{r.function.__name__}", r.stage) for r in _roles_in(cls)]


def _roles_in(cls: object) -> list[Role]:
    """The gates that a class has, its own or inherited."""
    bases = cls.__mro__[::-1] if isinstance(cls, type) else ()
    members = {name: each for base in bases for name, each in vars(base).items()}
    functions = (each for each in members.values() if isinstance(each, FunctionType))
    return [r for each in functions for r in getattr(each, ROLES_ATTRIBUTE, ()) if r.kind == "gate"]


def _gated_by(helper: object) -> list[Stage]:
    """The stages that a decorator of the project's own may add a gate to."""
    if not isinstance(helper, FunctionType):
        return []
    codes = [helper.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    used = {name for code in codes for name in code.co_names}
    named = map(helper.__globals__.get, sorted(used) if "gate" in used else ())
    stages = (each.final_stage if isinstance(each, Experiment) else each for each in named)
    return [each for each in stages if isinstance(each, Stage)]


class _Module(NamedTuple):
    file: Path


def _find(module: str, places: Iterable[Path]) -> _Module | None:
    """A module of the project, as an import would find it. A bare folder is a last resort."""
    stems = [place.joinpath(*module.split(".")) for place in places]
    files = [each for s in stems for each in (s / "__init__.py", Path(f"{s}.py"))]
    if found := next((each for each in files if each.is_file()), None):
        return _Module(found) if is_project_file(str(found)) else None
    return next((_Module(stem / "__init__.py") for stem in stems if stem.is_dir()), None)


def _is_bound(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)


def _is_declarer(node: ast.AST) -> bool:
    called = node.func if isinstance(node, ast.Call) else None
    return getattr(called, "attr", getattr(called, "id", None)) in DECLARERS


def _imports(tree: ast.Module) -> list[ast.Import | ast.ImportFrom]:
    return [node for node in ast.walk(tree) if isinstance(node, (ast.Import, ast.ImportFrom))]


def _parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError, OSError):
        return ast.Module([], [])
