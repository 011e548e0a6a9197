"""A simulator built from another checkout's code, in a child process, so two versions can meet."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pytest_simgate.errors import SetupError, SimgateError
from pytest_simgate.importing import import_path_of
from pytest_simgate.rollout.episode import Episode
from pytest_simgate.rollout.observation import Array, Frames, Observation, settle_frames

_SERVER = Path(__file__).with_name("other_tree_server.py")


class TreeSimulator:
    """`factory` is `module:callable` in the tree at `root`, and returns a Simulator or a Task.

    It is called with `arguments`. Nothing is imported from `other_root`, the tree it is compared
    with, wherever an editable install or PYTHONPATH points.
    """

    def __init__(
        self,
        root: Path | str,
        factory: str,
        arguments: Sequence[object] = (),
        *,
        other_root: Path | str | None = None,
    ) -> None:
        self._root, self._other_root = Path(root), other_root and Path(other_root)
        self._factory, self._arguments = factory, tuple(arguments)
        self._child: subprocess.Popen[bytes] | None = None
        self._start()

    @cached_property
    def _offers(self) -> dict[str, Any]:
        return self._ask("offers")

    @property
    def max_ticks(self) -> int | None:
        return self._offers["max_ticks"]

    @property
    def control_hz(self) -> float:
        return self._offers["control_hz"]

    @property
    def observe_at(self) -> Callable[[Array], Observation]:
        """Present only if that tree's simulator has it."""
        if not self._offers["observe_at"]:
            raise AttributeError("that tree's simulator has no observe_at(state)")
        return self._observation

    def reset(self, seed: int) -> None:
        settle_frames()
        self._state: Array = self._ask("reset", seed)

    def step(self, action: Array) -> bool:
        settle_frames()
        over, self._state = self._ask("step", action)
        return bool(over)

    def state(self) -> Array:
        return self._state.copy()

    def observe(self) -> Observation:
        return self._observation(None)

    def picture(self) -> Array | None:
        return self._ask("picture")

    def measured(self, episode: Episode) -> Episode:
        metrics, task = self._ask("measure", vars(episode))
        return replace(episode, metrics=metrics, task=task)

    def drawn_step_s(self, action: Array) -> tuple[float, bool]:
        """Wall time in the child to step and draw every camera, and whether the episode ended."""
        settle_frames()
        time_s, over, self._state = self._ask("drawn_step_s", action)
        return time_s, over

    def close(self) -> None:
        if self._child:
            self._connection.close()
            self._child.kill()
            self._child.wait()
            self._child = None

    def _observation(self, state: Array | None) -> Observation:
        settle_frames()  # the child holds one observation at a time
        fields = self._ask("observe", state)
        for kind in ("images", "arm_masks"):
            fields[kind] = Frames(
                {name: partial(self._ask, "frame", kind, name) for name in fields[kind]}
            )
        has_source, numbers = fields.pop("has_source"), fields.pop("numbers")
        source = _RemoteSource(self._ask, numbers) if has_source else None
        return Observation(**fields, source=source)

    def _start(self) -> None:
        """Does not wait, so that several trees can load at once."""
        self._connection, theirs = multiprocessing.Pipe()
        search = import_path_of(self._root, self._other_root or self._root)
        environment = {
            name: value for name, value in os.environ.items() if name != "PYTEST_ADDOPTS"
        }
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, _SERVER, str(theirs.fileno())],
                cwd=self._root,
                env=environment | {"PYTHONPATH": search},
                pass_fds=[theirs.fileno()],
            )
        roots = str(self._root), str(self._other_root or "")
        self._connection.send_bytes(pickle.dumps((*roots, self._factory, self._arguments)))

    def _ask(self, *request: object) -> Any:
        if not self._child:
            self._start()
        try:
            # Not `send`, through which torch would move tensors into shared memory.
            self._connection.send_bytes(pickle.dumps(request))
            status, answer = pickle.loads(self._connection.recv_bytes())
        except (EOFError, OSError):
            self.close()
            raise SimgateError(f"the simulator from {self._root} crashed") from None
        except BaseException:  # a time-out leaves an answer in the pipe for the next question
            self.close()
            raise
        if status == "unbuilt":
            raise SetupError(f"cannot build {self._factory} from {self._root}: {answer}")
        if status == "raised":
            last_line = answer.strip().rpartition("\n")[2]  # first, since a summary cuts the rest
            raise SimgateError(f"the simulator from {self._root} raised {last_line}\n{answer}")
        return answer


class _RemoteSource:
    """The child's own observation, which is fetched whole only if `raw` is read."""

    def __init__(self, ask: Callable[..., Any], numbers: Array | None) -> None:
        self._fetched, self._numbers = Frames({"source": partial(ask, "source")}), numbers

    def raw(self, handed: Observation) -> Any:
        return self._fetched["source"].raw(handed)

    def numbers(self, handed: Observation) -> Array | None:
        return self._numbers
