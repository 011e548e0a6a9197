"""A policy's own process. It serves one worker or, in batches, all, and ends when the last leaves.

It runs in the policy's environment, so what it imports of ours needs nothing but numpy.
"""

import os
import pickle
import socket
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock, Thread, Timer
from time import monotonic
from typing import Any

from pytest_simgate.errors import SetupError, SimgateError
from pytest_simgate.rollout.policies import wire
from pytest_simgate.rollout.policies.batching import Batcher, Row
from pytest_simgate.rollout.policies.in_process import InProcess
from pytest_simgate.rollout.policies.spec import PolicySpec

CLOSING_S = 5
Request = tuple[Connection, str, tuple[Any, ...]]  # who asks, a method and its arguments


def model_of(spec: PolicySpec) -> Any:
    if not spec.is_lerobot:
        return InProcess(spec)
    try:
        from pytest_simgate.rollout.policies.lerobot_model import LeRobotModel
    except ImportError as error:
        raise SetupError(
            f"{spec.target} needs LeRobot 0.7 or later, and {sys.executable} cannot import it "
            f"({error}). Install it in an environment of its own, and add ?python=ENV/bin/python"
        ) from None
    return LeRobotModel(spec)


class Host:
    def __init__(self, listening: socket.socket) -> None:
        self._listening, self._lock, self._workers = listening, Lock(), 0
        self._requests: SimpleQueue[Request | None] = SimpleQueue()
        self._model: Any = None
        self._waiting: list[tuple[Connection, Row]] = []
        self._expected: set[Connection] = set()  # just answered, so about to ask again
        self._due_s = 0.0

    def serve(self) -> None:
        Thread(target=self._accept, daemon=True).start()
        while request := self._next_request():
            worker, method, arguments = request
            if method == "row":
                self._waiting.append((worker, Row(*arguments)))
                self._expected.discard(worker)
            else:
                _send(worker, _attempt(self._call, method, *arguments))
        if hasattr(self._model, "close"):
            self._model.close()

    def _next_request(self) -> Request | None:
        """A call costs the same however full it is, so it waits up to half as long for company."""
        while self._waiting:
            if len(self._waiting) < self._spec.batch:
                with suppress(Empty):
                    patience_s = self._due_s - monotonic() if self._expected else 0
                    return self._requests.get(timeout=max(patience_s, 0))
            self._answer_batch()
        return self._requests.get()

    def _answer_batch(self) -> None:
        workers, rows = zip(*self._waiting, strict=True)
        self._waiting, started_s = [], monotonic()
        outcome, answers = _attempt(self._batcher.answers, list(rows))
        self._expected, self._due_s = set(workers), 1.5 * monotonic() - 0.5 * started_s
        for slot, worker in enumerate(workers):
            _send(worker, (outcome, answers[slot] if outcome == "ok" else answers))

    def _call(self, method: str, *arguments: Any) -> Any:
        if method != "load":
            return getattr(self._model, method)(*arguments)
        if self._model is None:
            self._spec, import_path = arguments
            sys.path += import_path
            self._model = model_of(self._spec)
            self._batcher = Batcher(self._model.answer, self._spec.batch)
        return None

    def _accept(self) -> None:
        while True:
            worker = Connection(self._listening.accept()[0].detach())
            with self._lock:
                self._workers += 1
            Thread(target=self._listen, args=[worker], daemon=True).start()

    def _listen(self, worker: Connection) -> None:
        with suppress(EOFError, OSError):
            while True:
                outcome, request = _attempt(pickle.loads, worker.recv_bytes())
                if outcome == "ok":
                    self._requests.put((worker, request[0], request[1]))
                else:
                    _send(worker, (outcome, request))
        self._lock.acquire()  # and kept if this is the last, so that a latecomer starts afresh
        self._workers -= 1
        if self._workers:
            return self._lock.release()
        Path(self._listening.getsockname()).unlink(missing_ok=True)
        self._requests.put(None)
        Timer(CLOSING_S, os._exit, [1]).start()  # in case the model hangs


def _attempt(function: Any, *arguments: Any) -> tuple[str, Any]:
    try:
        return "ok", function(*arguments)
    except SimgateError as error:
        return "refused", error
    except Exception:
        return "raised", traceback.format_exc()


def _send(worker: Connection, reply: tuple[str, Any]) -> None:
    outcome, packed = _attempt(wire.dumps, reply)
    with suppress(OSError):  # it has left
        worker.send_bytes(packed if outcome == "ok" else wire.dumps((outcome, packed)))
