"""What `--simgate-policy NAME=SPEC` declares. Reading it loads nothing and connects nowhere."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from pytest_simgate.errors import DesignError, unknown
from pytest_simgate.rollout.units import UNITS

_CALLABLE = re.compile(r"[\w.]+:(?!\d)[\w.]+")
_CHECKPOINT = re.compile(r"lerobot:.+")
_URL = re.compile(r"wss?://[^\s/@#]+(/[^\s#]*)?")
LEROBOT = "lerobot:"
_KEY_REMEDY = "put a key in an environment variable and name it with api_key_env=NAME"


@dataclass(frozen=True)
class PolicySpec:
    """A spec is a target, then options as a query string: `lab:load?units=degrees&chunk=10`.

    Attributes:
        target: `module:callable`, `lerobot:PATH`, `ws://host:port` or `wss://host:port`. The module
            may be installed, on `PYTHONPATH` or in the current folder. It gets any option that is
            not listed here, as text.
        units: Of `state` and of actions: `radians` (the default), `degrees`, `lerobot` or
            `lerobot_degrees`. `lerobot` runs from −100 to 100 over each joint's range. In both of
            LeRobot's units the gripper, the last joint, runs from 0 to 100. The ranges are the
            simulated robot's limits, or else its fact `calibrated_ranges_rad` (n × 2). A real arm's
            calibration may differ from them by some degrees.
        check_units: `false` turns off the check for likely wrong units.
        cameras: Which cameras, and under what names: `wrist:handeye,top`, the task's name first.
            The default is all.
        image_size: `HEIGHTxWIDTH`. The twin draws at that aspect. Another task's frames are
            stretched to it, bilinearly.
        layout: `hwc` (the default) or `chw`.
        pixels: `uint8` (the default), or `float` for float32 from 0 to 1.
        task: The task text, in place of the simulator's: `task=pick+up+the+cube`.
        chunk: How many actions of each chunk are executed. The default is all. A vla-eval server
            answers one action at a time, and is made to plan afresh after this many by starting its
            episode again, which also clears any history that it keeps.
        action_key: Where an answer that is a dict holds the actions. The default is `actions`.
        stochastic: `true` if it cannot repeat. That turns off the check that it does, so state left
            over from an earlier episode goes unseen too.
        rate_hz: Actions a second in training. The twin runs at that rate, and a task at another is
            refused.
        python: Runs it in the environment of this interpreter, which needs Python 3.10 and numpy,
            but not this package. Every camera is drawn for each question unless `cameras` names
            some, and `raw` is then not sent. `arm_masks` never is.
        batch: Keeps one copy of the model for a machine's workers, and answers up to this many in
            one call. Every call is padded to this size, since a model's last bits follow it. The
            run stops if an answer depends on its place in the batch, on other rows or on earlier
            calls. That is checked at the start, on each new task text, and all along: a call is
            padded with the last call's rows, and every sixteenth full one is made again in another
            order.
        dataset: For `lerobot:`, the dataset's folder, if it is not where LeRobot keeps it. Only
            `meta/info.json` and `simgate.json` are read.
        device: For `lerobot:`, in place of the config's: `cuda:1`.
        protocol: A server's: `openpi` (the default), or `vla-eval` for its protocol 1.
        timeout_s: The longest wait to connect to a server, and for each answer. The default is 30.
        api_key_env: The environment variable whose value is sent as `Authorization: Api-Key …`. It
            is blanked from errors and never logged. A key in the URL is refused, since the spec is
            recorded.
        state_key: Where a server takes the state. The default is `state`.
        task_key: Where it takes the task text: by default `prompt`, or for vla-eval
            `task_description`.
        images_key: Where it takes the frames: by default `images`. Empty puts each camera at the
            top level.
        seed_key: A key under which every observation carries the seed.
        facts: Facts to send, each under its own name: `cube_m,goal_m`.
    """

    target: str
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
    rate_hz: float | None = None
    python: str | None = None
    batch: int = 0
    dataset: str | None = None
    device: str | None = None
    protocol: str = "openpi"
    timeout_s: float = 30.0
    api_key_env: str | None = None
    state_key: str = "state"
    task_key: str | None = None
    images_key: str = "images"
    seed_key: str | None = None
    facts: tuple[str, ...] = ()

    keywords: Mapping[str, str] = field(default_factory=dict)  # not ours, so for the factory
    given: tuple[str, ...] = ()  # the options that were declared

    @property
    def is_server(self) -> bool:
        return "://" in self.target

    @property
    def is_lerobot(self) -> bool:
        return self.target.startswith(LEROBOT)

    @property
    def is_hosted(self) -> bool:
        return bool(self.python or self.batch)


def parse_spec(spec: str) -> PolicySpec:
    """No error repeats the target or an unknown option's value: either may hold a key."""
    target, _, query = spec.partition("?")
    is_server, is_lerobot = "://" in target, target.startswith(LEROBOT)
    if "@" in target and (is_server or not is_lerobot):
        raise DesignError(f"a policy URL may not hold credentials; {_KEY_REMEDY}")
    if not (_URL if is_server else _CHECKPOINT if is_lerobot else _CALLABLE).fullmatch(target):
        raise DesignError(
            "a policy is module:callable, lerobot:PATH, ws://host:port or wss://host:port, "
            "then any options as ?name=value&name=value"
        )
    parsers = _SERVER if is_server else _LEROBOT if is_lerobot else CALLABLE
    options: dict[str, Any] = {}
    keywords: dict[str, str] = {}
    for name, text in parse_qsl(query, keep_blank_values=True):
        if name in options or name in keywords:
            raise DesignError(f"the policy option {name} is given twice")
        if name not in parsers:
            if is_server or is_lerobot:
                raise unknown("policy option", name, parsers)
            keywords[name] = text
            continue
        expected, pattern, convert = parsers[name]
        if not re.fullmatch(pattern, text):
            raise DesignError(f"the policy option {name} takes {expected}")
        options[name] = convert(text)
    if options.get("batch") and options.get("stochastic"):
        raise DesignError(
            "nothing shows that a stochastic policy keeps the rows of a batch apart: draw its "
            "noise from each observation's `seed` and leave stochastic= out, or leave batch= out"
        )
    return PolicySpec(target, **options, keywords=keywords, given=tuple(sorted(options)))


_Option = tuple[str, str, Callable[[str], Any]]  # in words, as a pattern, and its conversion


def _one_of(*choices: str) -> _Option:
    return " or ".join(choices), "|".join(choices), str


def _cameras(text: str) -> dict[str, str]:
    pairs = (entry.partition(":") for entry in text.split(",") if entry)
    return {camera: renamed or camera for camera, _, renamed in pairs}


_TEXT: _Option = ("text", r"(?s).*", str)
_FLAG: _Option = ("true or false", "(?i)true|false", lambda text: text.lower() == "true")
_PATH: _Option = ("a path", ".+", str)
_POSITIVE = r"(?=.*[1-9])\d*\.?\d+"
_CONTRACT: dict[str, _Option] = {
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
    "rate_hz": ("a positive number of actions a second", _POSITIVE, float),
}
CALLABLE: dict[str, _Option] = {
    **_CONTRACT,
    "python": _PATH,
    "batch": ("a whole number from 1 to 999", r"[1-9]\d{0,2}", int),
}
_LEROBOT: dict[str, _Option] = {
    **{
        name: each
        for name, each in CALLABLE.items()
        if name not in ("layout", "pixels", "action_key")
    },
    "dataset": _PATH,
    "device": ("a device such as cpu or cuda:1", r"[a-z]+(:\d+)?", str),
}
_SERVER: dict[str, _Option] = {
    **_CONTRACT,
    "protocol": _one_of("openpi", "vla-eval"),
    "timeout_s": ("a positive number of seconds", _POSITIVE, float),
    "api_key_env": (f"an upper-case name: {_KEY_REMEDY}", "[A-Z_][A-Z0-9_]*", str),
    "state_key": _TEXT,
    "task_key": _TEXT,
    "images_key": _TEXT,
    "seed_key": _TEXT,
    "facts": ("a list such as cube_m,goal_m", ".+", lambda text: tuple(text.split(","))),
}
