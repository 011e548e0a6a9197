"""Guards a case against the ways in which its process can hang or die without pytest knowing.

The clock is in another process. One in this process could be starved by native code that holds the
interpreter, and pytest cancels faulthandler's whenever a test raises.
"""

import ctypes
import faulthandler
import json
import os
import platform
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO

from pytest_simgate.design.design import Case
from pytest_simgate.plugin.arguments import DIED

_PROGRAM = Path(__file__).with_name("watchdog_process.py")


class Watchdog:
    """Given `episodes`, as in a serial run, it also records a death there and keeps it red."""

    def __init__(self, episodes: Path | None) -> None:
        self._episodes, self._is_watching = episodes, False
        self._stderr = os.dup(2)  # taken now, while pytest is not capturing
        self._resources = ExitStack()
        self._resources.callback(os.close, self._stderr)

    @cached_property
    def _pipe(self) -> IO[bytes]:
        arguments = [str(os.getpid()), str(self._episodes or ""), DIED]
        child = subprocess.Popen(
            [sys.executable, "-I", "-S", _PROGRAM, *arguments],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=self._stderr,
            stderr=self._stderr,
            start_new_session=True,  # out of reach of Ctrl-C
        )
        self._resources.callback(child.wait)
        self._resources.callback(child.kill)
        assert child.stdin
        # Shows where a case hangs. Chained to the signal's default, which ends the process.
        faulthandler.register(signal.SIGVTALRM, self._stderr, chain=True)
        self._resources.callback(faulthandler.unregister, signal.SIGVTALRM)
        if self._episodes:
            self._resources.enter_context(_exits_fail(self._stderr))
        return self._resources.enter_context(child.stdin)

    def watch(self, name: str, case: Case | None, timeout_s: float | None) -> None:
        self._is_watching = True
        self._pipe.write(f"{json.dumps([timeout_s, name, *(case or ())])}\n".encode())

    def rest(self) -> None:
        if self._is_watching:
            self._is_watching = False
            self._pipe.write(b"null\n")

    def close(self) -> None:
        self._resources.close()


@contextmanager
def _exits_fail(stderr: int) -> Iterator[None]:
    """`os._exit(0)`, or `exit(0)` in native code, would end pytest as if all had passed."""
    leave, pid, is_armed = os._exit, os.getpid(), True

    def guarded_exit(status: int) -> None:
        if is_armed and os.getpid() == pid:  # a forked child ends as it likes
            with suppress(OSError):
                os.write(stderr, b"\nsimgate: NOT GREEN: the process was told to exit mid-run\n")
            status = status % 256 or 1
        leave(status)

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    def at_native_exit(_: object) -> None:
        if is_armed and os.getpid() == pid:
            guarded_exit(1)

    # musl cannot take a handler back, and one left in place would outlive the interpreter.
    libc = (
        ctypes.CDLL(None) if sys.platform == "darwin" or platform.libc_ver()[0] == "glibc" else None
    )
    owner = ctypes.cast(at_native_exit, ctypes.c_void_p)
    if libc:
        libc["__cxa_atexit"](at_native_exit, None, owner)
    os._exit = guarded_exit  # type: ignore[assignment]
    try:
        yield
    finally:
        os._exit, is_armed = leave, False
        if libc:
            libc["__cxa_finalize"](owner)  # calls the handler, disarmed by now, and drops it
