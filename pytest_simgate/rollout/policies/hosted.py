"""A worker's side of a policy in another process, for `?python=PATH` and `?batch=N`."""

import os
import pickle
import socket
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Client, Connection
from pathlib import Path
from threading import Thread
from typing import Any

import filelock

from pytest_simgate.digests import short_sha256
from pytest_simgate.errors import SetupError
from pytest_simgate.file_walk import is_installed
from pytest_simgate.rollout.policies import wire
from pytest_simgate.rollout.policies.contract import PolicyInput
from pytest_simgate.rollout.policies.errors import PolicyError
from pytest_simgate.rollout.policies.spec import PolicySpec

_START = Path(__file__).with_name("host_start.py")


class Hosted:
    """Has the methods of the model that the host holds. A host that dies is started again."""

    def __init__(self, spec: PolicySpec) -> None:
        self._spec = spec
        run = os.environ.get("PYTEST_XDIST_TESTRUNUID") if spec.batch else None
        key = short_sha256((run or uuid.uuid4().hex, str(Path.cwd()), repr(spec)))
        self._address = _private_folder() / key
        self._connection: Connection | None = None
        self._reaper: Thread | None = None
        try:
            self._connect()
        except PolicyError as error:
            raise SetupError(str(error)) from None

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    def answer(self, questions: list[Any], text: str) -> list[Any]:
        """In a batch with other workers' questions, if there is one."""
        if not self._spec.batch:
            return self._call("answer", questions)
        return [pickle.loads(self._call("row", text, wire.dumps(each))) for each in questions]

    def close(self) -> None:
        self._hang_up()
        if self._reaper and not self._spec.batch:
            self._reaper.join()

    def _connect(self) -> None:
        import_path = [each for each in sys.path if each and not is_installed(f"{each}{os.sep}")]
        for is_last_try in (False, True):  # another worker's host may be ending just now
            with filelock.FileLock(self._address.with_name("lock")):
                try:
                    self._connection, is_ours = Client(str(self._address)), False
                except (FileNotFoundError, ConnectionRefusedError):
                    self._connection, is_ours = self._start(), True
            try:
                return self._call("load", self._spec, import_path)
            except BaseException:
                is_ended = self._connection is None
                self._hang_up()
                if is_ours or is_last_try or not is_ended:
                    raise

    def _start(self) -> Connection:
        python = Path(self._spec.python or sys.executable).expanduser()
        self._address.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listening:
            listening.bind(str(self._address))
            listening.listen()
            try:
                child = subprocess.Popen(
                    [python, _START, str(listening.fileno())],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[listening.fileno()],
                    start_new_session=True,  # it may outlive the worker that starts it
                )
            except OSError as error:
                self._address.unlink()
                raise SetupError(
                    f"cannot run python={python} ({error.strerror}): name an environment's "
                    "interpreter, such as .venv-lerobot/bin/python"
                ) from None
            self._reaper = Thread(target=child.wait, daemon=True)
            self._reaper.start()
            return Client(str(self._address))

    def _call(self, method: str, *arguments: Any) -> Any:
        if self._connection is None:
            self._connect()
        assert self._connection
        where = f"{self._spec.target}, run by {self._spec.python or sys.executable},"
        try:
            self._connection.send_bytes(wire.dumps((method, arguments)))
            outcome, result = pickle.loads(self._connection.recv_bytes())
        except BaseException as error:
            self._hang_up()  # so that a late answer is never taken for the next one
            if isinstance(error, (EOFError, OSError)):
                raise PolicyError(f"{where} ended. It crashed, or ran out of memory") from None
            raise
        if outcome == "raised":
            raise PolicyError(f"{where} failed: {result}")
        if outcome == "refused":
            raise result
        return result

    def _hang_up(self) -> None:
        if self._connection:
            with suppress(OSError):
                self._connection.close()
            self._connection = None


class HostedCallable:
    """`module:callable`. A batched one is told of no episode, and has each question's `seed`."""

    def __init__(self, spec: PolicySpec) -> None:
        self._spec, self._host = spec, Hosted(spec)

    def begin(self, seed: int) -> None:
        if not self._spec.batch:
            self._host.begin(seed)

    def ask(self, observation: PolicyInput) -> object:
        sent = observation.detached(with_raw=self._spec.cameras is None)
        if self._spec.batch:
            return self._host.answer([sent], observation.task)[0]
        return self._host.portable_answer(sent)

    def discard(self) -> None:
        if not self._spec.batch:
            self._host.discard()

    def close(self) -> None:
        self._host.close()


def _private_folder() -> Path:
    """What comes through a socket here is unpickled, so no other user may reach one."""
    folder = Path(tempfile.gettempdir(), f"simgate-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid() or folder.lstat().st_mode & 0o077:
        raise SetupError(f"other users can reach {folder}: delete it, or set TMPDIR")
    return folder
