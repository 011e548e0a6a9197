"""A simulator built from another checkout's code, in a child process, so two versions can meet."""

import multiprocessing
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pytest_simgate.errors import SetupError, SimgateError
from pytest_simgate.rollout.observation import Array, Frames, Observation

_SERVER = Path(__file__).with_name("other_tree_server.py")


class TreeSimulator:
    """`factory` is `module:callable` in the tree at `root`, and returns a Simulator.

    `observe_at` and `render_time_s` need that simulator to have `observe_at(state)`.
    """

    def __init__(self, root: Path | str, factory: str) -> None:
        self._root, self._factory = root, factory
        self._child: subprocess.Popen[bytes] | None = None
        self._start()

    def reset(self, seed: int) -> None:
        self._state: Array = self._ask("reset", seed)

    def step(self, action: Array) -> bool:
        over, self._state = self._ask("step", action)
        return bool(over)

    def state(self) -> Array:
        return self._state.copy()

    def observe(self) -> Observation:
        return self._observation(None)

    def observe_at(self, state: Array) -> Observation:
        return self._observation(state)

    def render_time_s(self, states: Sequence[Array]) -> float:
        """Wall time to pose at each state and render every camera, measured in the child."""
        return float(self._ask("render_time_s", states))

    def close(self) -> None:
        if self._child:
            self._connection.close()
            self._child.kill()
            self._child.wait()
            self._child = None

    def _observation(self, state: Array | None) -> Observation:
        fields = self._ask("observe", state)
        for kind in ("images", "arm_masks"):
            fields[kind] = Frames(
                {name: partial(self._ask, "frame", kind, name) for name in fields[kind]}
            )
        return Observation(**fields)

    def _start(self) -> None:
        """Does not wait, so that several trees can load at once."""
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            command: list[Path | str] = [
                sys.executable,
                _SERVER,
                self._root,
                self._factory,
                str(theirs.fileno()),
            ]
            self._child = subprocess.Popen(command, cwd=self._root, pass_fds=[theirs.fileno()])

    def _ask(self, *request: object) -> Any:
        if not self._child:
            self._start()
        try:
            self._connection.send(request)
            status, answer = self._connection.recv()
        except (EOFError, OSError):
            self.close()
            raise SimgateError(f"the simulator from {self._root} crashed") from None
        except BaseException:  # a time-out leaves an answer in the pipe for the next question
            self.close()
            raise
        if status == "unbuilt":
            raise SetupError(f"cannot build {self._factory} from {self._root}: {answer}")
        if status == "raised":
            raise SimgateError(f"the simulator from {self._root} raised:\n{answer}")
        return answer
