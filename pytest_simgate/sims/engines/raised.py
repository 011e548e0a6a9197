"""Notes where an environment's code raises, even if it then catches the exception."""

import sys
import sysconfig
from functools import cache
from types import FrameType
from typing import Any

from pytest_simgate.file_walk import LIBRARY


class Raised:
    """`with` it, each exception is added to `sites` as its type and the line that it came from."""

    def __init__(self) -> None:
        self.sites: set[str] = set()

    def __enter__(self) -> None:
        self._debuggers = sys.gettrace()
        sys.settrace(self._enter_frame)

    def __exit__(self, *_: object) -> None:
        sys.settrace(self._debuggers)

    def _enter_frame(self, frame: FrameType, event: str, argument: Any) -> Any:
        if _is_ours_or_pythons(frame.f_code.co_filename):
            return None
        frame.f_trace_lines = False
        return self._note

    def _note(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "exception" and argument[0] not in (StopIteration, GeneratorExit):
            self.sites.add(f"{argument[0].__name__} at {frame.f_code.co_filename}:{frame.f_lineno}")
        return self._note


@cache
def _is_ours_or_pythons(file: str) -> bool:
    is_pythons = file.startswith(("<frozen", sysconfig.get_path("stdlib")))
    return file.startswith(LIBRARY) or (is_pythons and "-packages" not in file)
