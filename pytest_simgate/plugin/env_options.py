"""--simgate-env and the options that go with it."""

import json
from dataclasses import dataclass, field
from typing import Any

from pytest_simgate.errors import DesignError


@dataclass(frozen=True)
class EnvOptions:
    names: list[str] = field(default_factory=list)
    kwargs: dict[str, Any] = field(default_factory=dict)
    switches: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def parse(cls, names: list[str], kwargs: str | None, switches: list[str]) -> "EnvOptions":
        if (kwargs or switches) and not names:
            raise DesignError("name the environment to set with --simgate-env")
        return cls(names, json_object("--simgate-env-kwargs", kwargs or "{}"), _switches(switches))


def _switches(texts: list[str]) -> dict[str, dict[str, Any]]:
    pairs = [text.partition("=") for text in texts]
    switches = {name: json_object("--simgate-env-switch NAME=", text) for name, _, text in pairs}
    choices = [name.partition(":")[0] for name in switches if ":" in name]
    if len(switches) < len(texts) or "" in switches:
        raise DesignError("give each --simgate-env-switch a name of its own")
    if alone := [group for group in choices if choices.count(group) == 1]:
        raise DesignError(
            f"switch {alone[0]}:... has nothing to be compared with: add another choice"
        )
    return switches


def json_object(option: str, text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise DesignError(f'{option} takes a JSON object such as {{"width": 224}}, not {text!r}')
    return value
