"""Hears which files a run opens and which servers it calls, so that a resume knows its inputs.

It starts before any conftest, since a module may load weights as it is imported.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import pytest

_LISTENERS: list["Listener"] = []


class Listener:
    def __init__(self) -> None:
        self.opened: set[str] = set()
        self.created: set[str] = set()  # by this process, so no inputs
        self.called_a_server = False  # ever, since what it answered may have been kept

    @contextmanager
    def listening(self) -> Iterator[None]:
        _install()
        _LISTENERS.append(self)
        try:
            yield
        finally:
            _LISTENERS.pop()

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect":
            self.called_a_server = True
        elif event == "subprocess.Popen":  # a script or a file that it is given
            words = arguments[1] if isinstance(arguments[1], list) else [arguments[1]]
            self.opened.update(map(_absolute, words[1:]))
        elif not isinstance(arguments[0], int):
            found = self.created if arguments[2] & os.O_CREAT else self.opened
            found.add(_absolute(arguments[0]))


def _absolute(path: Any) -> str:
    try:
        return os.path.abspath(os.fsdecode(path))  # noqa: PTH100
    except (TypeError, OSError):  # the call itself is about to say so
        return ""


@cache
def _install() -> None:
    """Python cannot remove such a hook, so it does the least that it can while nobody listens."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _LISTENERS and event in {"open", "socket.connect", "subprocess.Popen"}:
            _LISTENERS[-1].hear(event, arguments)

    sys.addaudithook(hook)


def listener_of(config: pytest.Config) -> Listener:
    if _LISTENER not in config.stash:
        config.stash[_LISTENER] = Listener()
    return config.stash[_LISTENER]


_LISTENER = pytest.StashKey[Listener]()
