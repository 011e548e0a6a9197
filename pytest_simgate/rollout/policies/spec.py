"""What `--simgate-policy NAME=SPEC` declares. Reading it loads nothing and connects nowhere."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from pytest_simgate.errors import DesignError, unknown
from pytest_simgate.rollout.units import UNITS

_CALLABLE = re.compile(r"[\w.]+:(?!\d)[\w.]+")
_URL = re.compile(r"wss?://[^\s/@#]+(/[^\s#]*)?")
_KEY_REMEDY = "put a key in an environment variable and name it with api_key_env=NAME"


@dataclass(frozen=True)
class PolicySpec:
    target: str  # module:callable, or the server's URL
    units: str = "radians"
    check_units: bool = True
    cameras: Mapping[str, str] | None = None  # the simulator's name -> the policy's; None is all
    image_size: tuple[int, int] | None = None  # height, width
    layout: str = "hwc"
    pixels: str = "uint8"
    task: str | None = None
    chunk: int | None = None
    action_key: str = "actions"
    stochastic: bool = False
    protocol: str = "openpi"
    timeout_s: float = 30.0
    api_key_env: str | None = None
    state_key: str = "state"
    task_key: str | None = None  # None is the protocol's own
    images_key: str = "images"  # empty puts each camera at the top level
    seed_key: str | None = None
    facts: tuple[str, ...] = ()

    keywords: Mapping[str, str] = field(default_factory=dict)  # not ours, so for the factory

    @property
    def is_server(self) -> bool:
        return "://" in self.target


def parse_spec(spec: str) -> PolicySpec:
    """No error repeats the target or an unknown option's value: either may hold a key."""
    target, _, query = spec.partition("?")
    if "@" in target:
        raise DesignError(f"a policy URL may not hold credentials; {_KEY_REMEDY}")
    if not (_CALLABLE.fullmatch(target) or _URL.fullmatch(target)):
        raise DesignError(
            "a policy is module:callable, ws://host:port or wss://host:port, "
            "then any options as ?name=value&name=value"
        )
    parsers = CONTRACT | (_SERVER if "://" in target else {})
    options: dict[str, Any] = {}
    keywords: dict[str, str] = {}
    for name, text in parse_qsl(query, keep_blank_values=True):
        if name in options or name in keywords:
            raise DesignError(f"the policy option {name} is given twice")
        if name not in parsers:
            if "://" in target:
                raise unknown("policy option", name, parsers)
            keywords[name] = text
            continue
        expected, pattern, convert = parsers[name]
        if not re.fullmatch(pattern, text):
            raise DesignError(f"the policy option {name} takes {expected}")
        options[name] = convert(text)
    return PolicySpec(target, **options, keywords=keywords)


_Option = tuple[str, str, Callable[[str], Any]]  # in words, as a pattern, and its conversion


def _one_of(*choices: str) -> _Option:
    return " or ".join(choices), "|".join(choices), str


def _cameras(text: str) -> dict[str, str]:
    pairs = (entry.partition(":") for entry in text.split(",") if entry)
    return {camera: renamed or camera for camera, _, renamed in pairs}


_TEXT: _Option = ("text", r"(?s).*", str)
_FLAG: _Option = ("true or false", "(?i)true|false", lambda text: text.lower() == "true")
CONTRACT: dict[str, _Option] = {
    "units": _one_of(*UNITS),
    "check_units": _FLAG,
    "cameras": ("a list such as wrist,top:overhead", ".*", _cameras),
    "image_size": (
        "HEIGHTxWIDTH, each from 1 to 9999",
        r"[1-9]\d{0,3}x[1-9]\d{0,3}",
        lambda text: tuple(map(int, text.split("x"))),
    ),
    "layout": _one_of("hwc", "chw"),
    "pixels": _one_of("uint8", "float"),
    "task": _TEXT,
    "chunk": ("a positive whole number", r"[1-9]\d*", int),
    "action_key": _TEXT,
    "stochastic": _FLAG,
}
_SERVER: dict[str, _Option] = {
    "protocol": _one_of("openpi", "vla-eval"),
    "timeout_s": ("a positive number of seconds", r"(?=.*[1-9])\d*\.?\d+", float),
    "api_key_env": (f"an upper-case name: {_KEY_REMEDY}", "[A-Z_][A-Z0-9_]*", str),
    "state_key": _TEXT,
    "task_key": _TEXT,
    "images_key": _TEXT,
    "seed_key": _TEXT,
    "facts": ("a list such as cube_m,goal_m", ".+", lambda text: tuple(text.split(","))),
}
