"""The child of a TreeSimulator, run as a script.

It imports nothing of this package, because the other tree may hold its own version of it.
"""

import filecmp
import os
import pickle
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path, PurePath
from time import perf_counter
from types import FrameType, SimpleNamespace
from typing import Any


class Host:
    def __init__(self, root: str, other_root: str, factory: str, arguments: tuple[Any]) -> None:
        self._roots = root, other_root
        self._changed = list(_changed_assets(Path(root), Path(other_root))) if other_root else []
        if other_root:
            sys.addaudithook(self._audit)
        make = pkgutil.resolve_name(factory)
        source = sys.modules[factory.partition(":")[0]].__file__ or ""
        if not arguments and not _is_under(source, root):
            raise ImportError(f"that tree lacks the module, which was found at {source}")
        # An engine opens its model in native code, which no audit sees. Watching for its path is
        # slow, so is done only where some such file has changed.
        paths: set[str] = set()
        with _noting_paths(root, paths) if self._changed else nullcontext():
            self._driven = make(*arguments)
            self._simulator = getattr(self._driven, "simulator", self._driven)  # a Task builds here
        for value in (
            [*getattr(self._driven, "env_kwargs", {}).values(), *paths] if other_root else ()
        ):
            self._refuse_other_trees(value)
        self._seen: Any = None
        for module in [*sys.modules.values()] if other_root else []:
            file = str(getattr(module, "__dict__", {}).get("__file__") or __file__)
            is_ours = file == __file__ or _is_under(file, root, sys.prefix)
            if not is_ours and _is_under(file, other_root):
                raise ImportError(
                    f"{file} was imported from the other tree, so a change to it would not show. "
                    "Put its folder on PYTHONPATH or in pytest's `pythonpath`"
                )

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not str(arguments[0]).endswith((".py", ".pyc")):
            self._refuse_other_trees(arguments[0])

    def _refuse_other_trees(self, path: object) -> None:
        """A file that only the other tree has, such as an untracked checkpoint, may be shared."""
        if not isinstance(path, (str, os.PathLike)) or not os.path.isabs(path):  # noqa: PTH117
            return
        (root, other_root), file = self._roots, os.fsdecode(path)
        if (
            "\0" not in file
            and _is_under(file, other_root)
            and not _is_under(file, root, sys.prefix)
        ):
            ours = Path(root, Path(file).resolve().relative_to(Path(other_root).resolve()))
            if ours.is_file() or any(_is_under(each, file) for each in self._changed):
                raise RuntimeError(
                    f"both sides would read {file}, so a change to it would not show. Name it "
                    "relative to the code that uses it, as in Path(__file__).parent / ..."
                )

    def offers(self) -> dict[str, Any]:
        return {
            "max_ticks": getattr(self._driven, "max_ticks", None),
            "control_hz": getattr(self._simulator, "control_hz", 10),
            "observe_at": hasattr(self._simulator, "observe_at"),
        }

    def reset(self, seed: int) -> Any:
        self._seen = None  # a kept observation would have all its frames drawn
        self._driven.reset(seed)
        return self._driven.state()

    def step(self, action: Any) -> tuple[bool, Any]:
        self._seen = None
        return self._driven.step(action), self._driven.state()

    def observe(self, state: Any) -> dict[str, Any]:
        simulator, self._seen = self._simulator, None
        self._seen = seen = simulator.observe() if state is None else simulator.observe_at(state)
        source = getattr(seen, "source", None)
        return {
            "joints_rad": seen.joints_rad,
            "images": list(seen.images),
            "arm_masks": list(seen.arm_masks),
            "facts": dict(seen.facts),
            "task": seen.task,
            "has_source": source is not None,
            "numbers": source and source.numbers(seen),
        }

    def frame(self, kind: str, camera: str) -> Any:
        return getattr(self._seen, kind)[camera]

    def source(self) -> Any:
        return self._seen.source

    def picture(self) -> Any:
        return self._simulator.picture() if hasattr(self._simulator, "picture") else None

    def measure(self, episode: dict[str, Any]) -> tuple[dict[str, Any], str]:
        if self._driven is self._simulator:
            return {}, ""
        return self._driven.metrics(SimpleNamespace(**episode)), self._driven.name

    def drawn_step_s(self, action: Any) -> tuple[float, bool, Any]:
        started_s = perf_counter()
        over, state = self.step(action)
        list(self._simulator.observe().images.values())
        return perf_counter() - started_s, over, state


@contextmanager
def _noting_paths(root: str, paths: set[str]) -> Iterator[None]:
    """Adds the texts and paths that the code under `root` holds, passes or is given meanwhile."""

    @cache
    def is_projects(file: str) -> bool:
        return file[0] != "<" and _is_under(file, root) and not _is_under(file, sys.prefix)

    def watch(frame: FrameType, event: str, returned: object) -> None:
        if is_projects(frame.f_code.co_filename):
            values = [*frame.f_locals.values(), *frame.f_code.co_consts]
        elif (
            event in ("call", "return")
            and frame.f_back
            and is_projects(frame.f_back.f_code.co_filename)
        ):
            values = [returned] if event == "return" else [*frame.f_locals.values()]
        else:
            return
        paths.update(str(each) for each in values if issubclass(type(each), (str, PurePath)))

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


def _changed_assets(ours: Path, theirs: Path) -> Iterator[str]:
    """As `theirs` has them: the files other than code that both folders have, and that differ."""
    shared = filecmp.dircmp(ours, theirs)
    yield from (str(theirs / n) for n in shared.diff_files if not n.endswith((".py", ".md")))
    for name in shared.common_dirs:
        yield from _changed_assets(ours / name, theirs / name)


def _is_under(file: str, *folders: str) -> bool:
    return any(Path(file).resolve().is_relative_to(Path(each).resolve()) for each in folders)


def serve(descriptor: str) -> None:
    connection, host, unbuilt = Connection(int(descriptor)), None, ""
    order = pickle.loads(connection.recv_bytes())
    sys.path[0] = order[0]
    try:
        host = Host(*order)
    except Exception as error:
        unbuilt = f"{type(error).__name__}: {error}"
    while True:
        method, *arguments = pickle.loads(connection.recv_bytes())
        try:
            answer = ("ok", getattr(host, method)(*arguments)) if host else ("unbuilt", unbuilt)
            packed = pickle.dumps(answer)
        except Exception:
            packed = pickle.dumps(("raised", traceback.format_exc()))
        connection.send_bytes(packed)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):  # the parent has gone
        serve(sys.argv[1])
