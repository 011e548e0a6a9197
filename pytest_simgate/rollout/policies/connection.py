"""A websocket on which every wait ends, and from which no key escapes."""

import logging
import os
import socket
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Lock, Thread
from time import monotonic
from typing import Any, TypeVar

from websockets.client import ClientProtocol
from websockets.exceptions import WebSocketException
from websockets.frames import CloseCode, Frame, Opcode
from websockets.protocol import State
from websockets.uri import parse_uri

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.policies.errors import PolicyError
from pytest_simgate.rollout.policies.spec import PolicySpec

MAX_ANSWER_BYTES = 64 * 2**20
PINGS_ANSWERED_EVERY_S = 0.25
# At debug level websockets logs the request's headers. This logger is outside logging's tree.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)
_Result = TypeVar("_Result")


class Connection:
    """Drives the library's protocol over a plain socket, with no thread or loop on a call's way.

    It sends no pings, since a server that is busy with inference answers none. A server's own are
    answered by a thread, however long the simulator takes between two calls.
    """

    def __init__(self, spec: PolicySpec) -> None:
        self._spec = spec
        self._key = os.environ.get(spec.api_key_env, "").strip() if spec.api_key_env else ""
        if spec.api_key_env and not self._key:
            raise SetupError("the environment variable named by api_key_env is not set")
        self._link: _Link | None = None
        self._in_use, self._closed = Lock(), Event()
        Thread(target=self._answer_pings, daemon=True).start()

    @property
    def is_open(self) -> bool:
        return self._link is not None

    def open(self) -> None:
        self._link = link = _Link(self._spec.target)
        self._wait("connecting", lambda _: link.connect(self._key))

    def send(self, frame: memoryview) -> None:
        self._wait("sending", lambda link: link.send(frame))

    def ask(self, frame: memoryview | None, doing: str) -> bytes:
        """Send the frame, if there is one, and return the server's next."""
        answer = self._wait(doing, lambda link: link.exchange(frame))
        if isinstance(answer, str):
            raise self.failure(f"reported an error:\n{answer}")
        return answer

    def failure(self, what: str) -> PolicyError:
        self._drop()
        message = f"the {self._spec.protocol} server at {self._spec.target} {what}"
        return PolicyError(message.replace(self._key, "***") if self._key else message)

    def hang_up(self) -> None:
        if self._link:
            self._wait("closing", _Link.say_goodbye)
            self._drop()

    def close(self) -> None:
        self._drop()
        self._closed.set()

    def _drop(self) -> None:
        """So that a late answer is never taken for the next one."""
        with self._in_use:
            if self._link and self._link.socket:
                self._link.socket.close()
            self._link = None

    def _wait(self, doing: str, work: Callable[["_Link"], _Result]) -> _Result:
        if self._link is None:
            raise self.failure("was lost earlier in this episode")
        try:
            with self._in_use:
                self._link.deadline_s = monotonic() + self._spec.timeout_s
                return work(self._link)
        except TimeoutError:
            what = f"timed out after {self._spec.timeout_s:g} s (timeout_s) while {doing}"
        except (OSError, EOFError, WebSocketException, ValueError) as error:
            what = f"failed while {doing}: {type(error).__name__}: {error}"
        except BaseException:
            self._drop()
            raise
        # Outside the handler: the library's frames hold the key, and pytest would print them.
        raise self.failure(what)

    def _answer_pings(self) -> None:
        while not self._closed.wait(PINGS_ANSWERED_EVERY_S):
            # Whatever goes wrong here, the next call meets again and reports.
            with self._in_use, suppress(OSError, EOFError, WebSocketException):
                if self._link and self._link.socket:
                    self._link.deadline_s = monotonic() + self._spec.timeout_s
                    self._link.receive(waits=False)


class _Link:
    """One connection. It goes to the named server only: no proxy, and no redirect."""

    socket: Any = None
    deadline_s = 0.0

    def __init__(self, url: str) -> None:
        self._url = url
        self._frames: deque[Frame] = deque()

    def connect(self, key: str) -> None:
        address = parse_uri(self._url)
        self._protocol = ClientProtocol(address, max_size=MAX_ANSWER_BYTES, logger=_SILENT)
        self.socket = socket.create_connection((address.host, address.port), self._left_s())
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if address.secure:
            trusted = ssl.create_default_context()
            self.socket = trusted.wrap_socket(self.socket, server_hostname=address.host)
        request = self._protocol.connect()
        if key:
            request.headers["Authorization"] = f"Api-Key {key}"
        self._protocol.send_request(request)
        self._flush()
        while self._protocol.state is State.CONNECTING and not self._protocol.handshake_exc:
            self.receive()
        if self._protocol.handshake_exc:
            raise self._protocol.handshake_exc

    def send(self, message: memoryview) -> None:
        if self._protocol.state is not State.OPEN:
            raise self._why_closed()
        self._protocol.send_binary(message)
        self._flush()

    def exchange(self, message: memoryview | None) -> bytes | str:
        if message is not None:
            self.send(message)
        parts: list[Frame] = []
        while not (parts and parts[-1].fin):
            while not self._frames:
                if self._protocol.state is not State.OPEN:
                    raise self._why_closed()
                self.receive()
            parts.append(self._frames.popleft())
        data = b"".join(part.data for part in parts)
        return data.decode(errors="replace") if parts[0].opcode is Opcode.TEXT else data

    def say_goodbye(self) -> None:
        if self._protocol.state is State.OPEN:
            self._protocol.send_close(CloseCode.NORMAL_CLOSURE)
            self._flush()
        while not self._protocol.close_rcvd and self._protocol.state is not State.CLOSED:
            self.receive()

    def receive(self, *, waits: bool = True) -> None:
        self.socket.settimeout(self._left_s() if waits else 0)
        if data := self.socket.recv(2**16):
            self._protocol.receive_data(data)
        else:
            self._protocol.receive_eof()
        for event in self._protocol.events_received():
            if isinstance(event, Frame) and event.opcode in (
                Opcode.BINARY,
                Opcode.TEXT,
                Opcode.CONT,
            ):
                self._frames.append(event)
        self._flush()

    def _flush(self) -> None:
        for data in filter(None, self._protocol.data_to_send()):
            self.socket.settimeout(self._left_s())
            self.socket.sendall(data)

    def _left_s(self) -> float:
        if (left_s := self.deadline_s - monotonic()) <= 0:
            raise TimeoutError
        return left_s

    def _why_closed(self) -> Exception:
        cause = self._protocol.close_rcvd or self._protocol.parser_exc
        return EOFError(f"the connection was closed ({cause})")
