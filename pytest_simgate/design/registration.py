"""Freezes a suite's meaning in a file beside it, and stops a run whose suite has drifted.

The file keeps each statement as normalised source. Both sides are parsed by the running Python and
compared as trees, so layout, comments, docstrings and the Python version make no difference.
"""

import ast
import difflib
import hashlib
import inspect
import json
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import NamedTuple

import msgspec

from pytest_simgate.design.design import FINAL_STAGE
from pytest_simgate.design.experiment import Experiment
from pytest_simgate.design.judging_code import JudgingCode
from pytest_simgate.design.levels import format_seeds
from pytest_simgate.design.normalised import normalised
from pytest_simgate.design.protocol import Protocol
from pytest_simgate.digests import file_sha256
from pytest_simgate.errors import DesignError
from pytest_simgate.file_walk import shaping_files
from pytest_simgate.json_formats import json_text, read_versioned

FORMAT = 1
FILE_NAME = "registration.json"
_CHANGES_SHOWN = 30
# What running a suite leaves in its folder.
_BY_PRODUCT = re.compile(
    r"(\.log|\.zip|\.zip\.sha256|MUJOCO_LOG\.TXT|nohup\.out|(junit|coverage)[^/]*\.xml)$"
)
_UNCOVERED = ". It does not cover code outside the folder yet: amend it to freeze that too"


@dataclass(frozen=True)
class Amendment:
    date: str
    reason: str
    changes: list[str]


@dataclass(frozen=True)
class Registration:
    """What a run keeps of its suite's registration."""

    registered: str
    amendments: list[Amendment]
    sha256: str
    protocol: dict[str, list[str]]


@dataclass(frozen=True)
class _Snapshot:
    experiments: dict[str, dict[str, str]]  # the outline of each
    files: dict[str, list[str]]  # the meaning of each
    # By experiment. Registrations of release 0.1.0 have neither.
    gates: dict[str, list[str]] = field(default_factory=dict, kw_only=True)
    judging: dict[str, dict[str, str]] = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True)
class _Stored(_Snapshot):
    registered: str
    amendments: list[Amendment]
    sha256: str


class Checked(NamedTuple):
    registrations: dict[str, Registration | None]  # by experiment; None where it has none
    # Each registered gate that was not declared in this run, as `experiment/stage::function`.
    absent_gates: list[str]


def check_suites(experiments: Collection[Experiment]) -> Checked:
    """A drifted suite is refused."""
    checked = Checked(dict.fromkeys(each.name for each in experiments), [])
    for suite in {_registered_folder(each) for each in experiments} - {None}:
        assert suite is not None
        own = [each for each in experiments if _registered_folder(each) == suite]
        stored = _read(suite)
        if changes := _changes(stored, _snapshot(suite, own), whole_suite=False):
            raise DesignError(
                f"{suite} no longer means what was registered. Undo the change, or record it "
                f'with `simgate register {os.path.relpath(suite)} --amend "reason"`:\n  '
                + "\n  ".join(changes)
            )
        entry = Registration(stored.registered, stored.amendments, stored.sha256, stored.files)
        # The same files can declare further experiments when given options: those are unregistered.
        if names := checked.registrations.keys() & stored.experiments.keys():
            checked.registrations.update(dict.fromkeys(names, entry))
            checked.absent_gates.extend(_absent_gates(stored, experiments))
    return checked


def _absent_gates(stored: _Stored, experiments: Collection[Experiment]) -> list[str]:
    declared = {role.key for each in experiments for role in each.roles}
    absent = [key for keys in stored.gates.values() for key in keys if key not in declared]
    unlisted = (name for name in stored.experiments if not stored.gates.get(name))
    names = {each.name for each in experiments}
    return absent + [f"{name}/{FINAL_STAGE}::{name}" for name in unlisted if name not in names]


def register(suite: Path, experiments: Collection[Experiment], amendment: str | None) -> str:
    """Write or amend the registration, and say what was done."""
    path, today = suite / FILE_NAME, date.today().isoformat()
    snapshot = _snapshot(suite, experiments)
    if not path.exists():
        if amendment is not None:
            raise DesignError(f"{suite} is not registered yet: register it without --amend")
        registered, amendments = today, []
    else:
        earlier = _read(suite)
        changes = _changes(earlier, snapshot, whole_suite=True)
        if amendment is None and not changes:
            uncovered = "" if earlier.judging else _UNCOVERED
            return f"{path} already matches the suite{uncovered}"
        if not amendment or not amendment.strip():
            raise DesignError(
                f'{suite} is registered: give the reason with --amend "reason"\n  '
                + "\n  ".join(changes)
            )
        registered = earlier.registered
        amendments = [*earlier.amendments, Amendment(today, amendment, changes)]
    content = {"format": FORMAT, "registered": registered, "amendments": amendments}
    kept = {name: each for name, each in snapshot.files.items() if not _BY_PRODUCT.search(name)}
    content |= vars(snapshot) | {"files": kept}
    text = json_text({**content, "sha256": _digest(content)}, indent=1, ensure_ascii=False)
    path.write_text(f"{text}\n", encoding="utf-8")
    return f"wrote {path}: commit it"


def _registered_folder(experiment: Experiment) -> Path | None:
    """The nearest registered folder above the experiment's episodes function, or its protocol."""
    if protocol := experiment.protocol:
        source = None if protocol.is_retargeted else protocol.declared_in
    else:
        functions = (role.function for role in experiment.final_stage.roles if role.kind == "case")
        source = next((Path(inspect.getfile(inspect.unwrap(each))) for each in functions), None)
    folders = source.resolve().parents if source else ()
    return next((each for each in folders if (each / FILE_NAME).is_file()), None)


def _read(suite: Path) -> _Stored:
    path = suite / FILE_NAME
    content = read_versioned(path, FORMAT, DesignError, remedy="restore it from git")
    if content.get("sha256") == _digest({k: v for k, v in content.items() if k != "sha256"}):
        with suppress(msgspec.ValidationError):
            return msgspec.convert(content, _Stored)
    raise DesignError(f"{path} was edited by hand: restore it from git, then use --amend")


def _digest(content: Mapping[str, object]) -> str:
    return hashlib.sha256(json_text(content, sort_keys=True).encode()).hexdigest()


def _snapshot(suite: Path, experiments: Collection[Experiment]) -> _Snapshot:
    files = shaping_files(suite.iterdir(), skip=_is_free_to_change)
    return _Snapshot(
        {each.name: _outline(each) for each in experiments},
        {path.relative_to(suite).as_posix(): _meaning(path) for path in files},
        gates={
            each.name: sorted(role.key for role in each.roles if role.kind == "gate")
            for each in experiments
        },
        judging={each.name: _judging(each, suite) for each in experiments},
    )


def _judging(experiment: Experiment, suite: Path) -> dict[str, str]:
    """All that decides its gates and verdict, beyond the suite's own files."""
    code = JudgingCode(suite)
    for role in (each for each in experiment.roles if each.kind != "case"):
        code.add(role.function, role.givens)
    for stage in (each for each in experiment.stages if each.when):
        code.add(stage.when)
    rules: dict[str, object] = {
        "bounds": experiment.bounds,
        "starts differ": experiment.starts_differ,
        "sequential": experiment.sequential,
    }
    if isinstance(experiment, Protocol):
        for scorer in experiment.scorers:
            code.add(scorer)
        rules["protocol edition"] = experiment.edition
    return {name: json_text(rule) for name, rule in rules.items()} | dict(
        sorted(code.found.items())
    )


def _outline(experiment: Experiment) -> dict[str, str]:
    """The design as evaluated, which also catches values that come from outside the folder."""
    design = experiment.design()
    outline = {
        "seeds": format_seeds(experiment.seeds),
        "burned seeds": format_seeds(design.burned_seeds),
        "arms": ", ".join(design.arms),
        "tiers": ", ".join(design.tiers),
        "follows": ", ".join(" follows ".join(pair) for pair in design.follows.items()),
        "looks": ", ".join(map(str, design.looks)) if design.sequential else "",
    }
    for stage in design.stages:
        cells = ", ".join(" × ".join(cell) for cell in stage.cells) or "no cases"
        after = f"; after {', '.join(stage.after)}" if stage.after else ""
        outline[f"stage {stage.name}"] = f"{cells}; {stage.seed_count} seeds{after}"
    outline |= _imported_constants(experiment)
    if experiment.protocol is experiment:
        outline |= experiment.protocol.terms
    return {key: text for key, text in outline.items() if text}


def _imported_constants(experiment: Experiment) -> dict[str, str]:
    """Plain values that gates import under upper-case names, since a margin may live elsewhere."""
    brought = experiment.protocol.tests.values() if experiment.protocol else ()
    own = (role.function for role in experiment.roles if role.function not in brought)
    functions = map(inspect.unwrap, own)
    constants = {}
    for file, names in {inspect.getfile(each): each.__globals__ for each in functions}.items():
        for node in ast.parse(Path(file).read_bytes()).body:
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                if (name := alias.asname or alias.name).isupper():
                    with suppress(TypeError, ValueError):  # not plain data
                        constants[name] = json.dumps(names[name], ensure_ascii=False)
    return dict(sorted(constants.items()))


def _is_free_to_change(path: Path) -> bool:
    is_reports = path.name == "reports" and not path.is_file()
    return is_reports or path.name == FILE_NAME or path.name.endswith("~") or path.suffix == ".rst"


def _meaning(path: Path) -> list[str]:
    if path.suffix == ".py":
        return normalised(path.read_bytes())
    return [f"sha256 {file_sha256(path)}"]


def _changes(registered: _Snapshot, now: _Snapshot, *, whole_suite: bool) -> list[str]:
    changes = []
    names = registered.experiments.keys(), now.experiments.keys()
    for name in sorted(names[0] | names[1] if whole_suite else names[0] & names[1]):
        old, new = (side.experiments.get(name, {}) for side in (registered, now))
        for key in old | new:
            if _without_places(old.get(key)) != _without_places(new.get(key)):
                changes.append(f"{name} {key}: was {old.get(key)}, is {new.get(key)}")
        if name in registered.judging:
            changes += _judging_changes(registered.judging[name], now.judging.get(name, {}))
    changes = list(dict.fromkeys(changes))
    added = (name for name in now.files if not _BY_PRODUCT.search(name))
    for name in dict.fromkeys([*registered.files, *added]):
        before, after = registered.files.get(name, []), now.files.get(name, [])
        if name.endswith(".py"):
            before = normalised("\n".join(before))  # as this Python would have written it
        changes += _changed_lines(name, before, after)
    if len(changes) > _CHANGES_SHOWN:
        changes[_CHANGES_SHOWN:] = [f"and {len(changes) - _CHANGES_SHOWN} more"]
    return changes


def _without_places(text: str | None) -> str | None:
    """An absolute path counts by its last part, since the rest differs between checkouts."""
    return text and re.sub(r'"/[^"]*/', '"', text)


def _judging_changes(registered: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """Of what is reached now. What no longer is was dropped by a change, or is a gate left out."""
    changes = []
    for name, text in now.items():
        before, after = registered.get(name, "").splitlines(), text.splitlines()
        if before != after:
            with suppress(SyntaxError):  # as this Python would have written both
                before, after = normalised("\n".join(before)), normalised(text)
        changes += _changed_lines(name, before, after)
    return changes


def _changed_lines(name: str, before: list[str], after: list[str]) -> list[str]:
    lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
    return [f"{name}: {line[0]} {line[1:].strip()[:200]}" for line in lines if line[0] != "@"]
