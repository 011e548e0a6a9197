"""The watchdog's own process. Each line that it reads is the case now running, or null."""

import json
import os
import select
import signal
import sys
import time
from contextlib import suppress
from typing import Any

_POLL_S = 0.5
_TRACEBACK_S = 0.3
_DIED = "it crashed, was killed or called exit"


def _watch(pid: int) -> tuple[list[Any] | None, bool]:
    """Returns the case in which the process died or hung, and whether it hung."""
    running, since_s, unread = None, 0.0, b""
    while True:
        if select.select([0], [], [], _POLL_S)[0]:
            if not (chunk := os.read(0, 1 << 20)):
                return running, False
            *lines, unread = (unread + chunk).split(b"\n")
            if lines:
                running, since_s = json.loads(lines[-1]), time.monotonic()
        elif os.getppid() != pid:  # a child of its own may still hold the pipe
            return running, False
        elif running and running[0] and time.monotonic() - since_s > running[0]:
            return running, True


def _main(pid: int, episodes: str, died: str) -> None:
    running, has_hung = _watch(pid)
    if not running:
        return
    timeout_s, name, *case = running
    cause = f"it ran past timeout_s, {timeout_s:g} s" if has_hung else _DIED
    if episodes and case:
        record = dict(zip(("experiment", "seed", "arm", "tier"), case, strict=True))
        record |= {"status": "error", "metrics": {}, "error": f"{died}: {cause}"}
        with open(episodes, "a", encoding="utf-8") as file:  # noqa: PTH123
            file.write(f"{json.dumps(record)}\n")
    with suppress(OSError):
        remedy = " --simgate-resume runs the rest." * bool(episodes)
        os.write(2, f"\nsimgate: {name} did not end: {cause}.{remedy}\n".encode())
    with suppress(ProcessLookupError):
        for ending in (signal.SIGVTALRM, signal.SIGKILL) if has_hung else ():
            os.kill(pid, ending)
            time.sleep(_TRACEBACK_S)


if __name__ == "__main__":
    _main(int(sys.argv[1]), *sys.argv[2:])
