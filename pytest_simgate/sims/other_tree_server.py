"""The child of a TreeSimulator, run as a script.

It imports nothing of this package, because the other tree may hold its own version of it.
"""

import pkgutil
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter
from typing import Any


class Host:
    def __init__(self, root: str, factory: str) -> None:
        make = pkgutil.resolve_name(factory)
        source = sys.modules[factory.partition(":")[0]].__file__ or ""
        if not Path(source).resolve().is_relative_to(Path(root).resolve()):
            raise ImportError(f"that tree lacks the module, which was found at {source}")
        self._simulator = make()

    def reset(self, seed: int) -> Any:
        self._simulator.reset(seed)
        return self._simulator.state()

    def step(self, action: Any) -> tuple[bool, Any]:
        return self._simulator.step(action), self._simulator.state()

    def observe(self, state: Any) -> dict[str, Any]:
        simulator = self._simulator
        self._seen = seen = simulator.observe() if state is None else simulator.observe_at(state)
        return {
            "joints_rad": seen.joints_rad,
            "images": list(seen.images),
            "arm_masks": list(seen.arm_masks),
            "facts": dict(seen.facts),
            "task": seen.task,
        }

    def frame(self, kind: str, camera: str) -> Any:
        return getattr(self._seen, kind)[camera]

    def render_time_s(self, states: Sequence[Any]) -> float:
        started_s = perf_counter()
        for state in states:
            list(self._simulator.observe_at(state).images.values())
        return perf_counter() - started_s


def serve(root: str, factory: str, descriptor: str) -> None:
    sys.path[0] = root
    connection, host, unbuilt = Connection(int(descriptor)), None, ""
    try:
        host = Host(root, factory)
    except Exception as error:
        unbuilt = f"{type(error).__name__}: {error}"
    while True:
        method, *arguments = connection.recv()
        try:
            answer = ("ok", getattr(host, method)(*arguments)) if host else ("unbuilt", unbuilt)
        except Exception:
            answer = ("raised", traceback.format_exc())
        connection.send(answer)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):  # the parent has gone
        serve(*sys.argv[1:])
