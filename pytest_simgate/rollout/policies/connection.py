"""A websocket on which every wait ends, and from which no key escapes."""

import asyncio
import logging
import os
from collections.abc import Coroutine
from typing import Any, TypeVar

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException
from websockets.uri import parse_uri

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.policies.errors import PolicyError
from pytest_simgate.rollout.policies.spec import PolicySpec

MAX_ANSWER_BYTES = 64 * 2**20
# At debug level websockets logs the request's headers. This logger is outside logging's tree.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)
_Result = TypeVar("_Result")


class Connection:
    """Runs its own event loop, since the blocking client cannot time out a send."""

    def __init__(self, spec: PolicySpec) -> None:
        self._spec = spec
        self._key = os.environ.get(spec.api_key_env, "").strip() if spec.api_key_env else ""
        if spec.api_key_env and not self._key:
            raise SetupError("the environment variable named by api_key_env is not set")
        self._loop = asyncio.new_event_loop()
        self._socket: ClientConnection | None = None

    @property
    def is_open(self) -> bool:
        return self._socket is not None

    def open(self) -> None:
        self._socket = self._wait("connecting", self._connect())

    def send(self, frame: bytes) -> None:
        self._wait("sending", self._open_socket().send(frame))

    def ask(self, frame: bytes | None, doing: str) -> bytes:
        """Send the frame, if there is one, and return the server's next."""
        answer = self._wait(doing, self._exchange(frame))
        if isinstance(answer, str):
            raise self.failure(f"reported an error:\n{answer}")
        return answer

    def failure(self, what: str) -> PolicyError:
        """Drop the connection, so that a late answer is never taken for the next one."""
        if self._socket is not None:
            self._socket.transport.abort()
            self._loop.run_until_complete(self._socket.wait_closed())
            self._socket = None
        message = f"the {self._spec.protocol} server at {self._spec.target} {what}"
        return PolicyError(message.replace(self._key, "***") if self._key else message)

    def hang_up(self) -> None:
        if self._socket is not None:
            self._wait("closing", self._socket.close())
            self._socket = None

    def close(self) -> None:
        self._loop.close()

    async def _connect(self) -> ClientConnection:
        address = parse_uri(self._spec.target)
        return await connect(
            self._spec.target,
            # With these, the key goes to the named server only: no proxy, no redirect elsewhere.
            host=address.host,
            port=address.port,
            proxy=None,
            additional_headers={"Authorization": f"Api-Key {self._key}"} if self._key else None,
            compression=None,
            ping_interval=None,  # a server busy with inference answers no pings
            open_timeout=None,
            max_size=MAX_ANSWER_BYTES,
            logger=_SILENT,
        )

    async def _exchange(self, frame: bytes | None) -> bytes | str:
        if frame is not None:
            await self._open_socket().send(frame)
        return await self._open_socket().recv()

    def _open_socket(self) -> ClientConnection:
        if self._socket is None:
            raise self.failure("was lost earlier in this episode")
        return self._socket

    def _wait(self, doing: str, work: Coroutine[Any, Any, _Result]) -> _Result:
        task = self._loop.create_task(work)
        alarm = self._loop.call_later(self._spec.timeout_s, task.cancel)
        try:
            return self._loop.run_until_complete(task)
        except asyncio.CancelledError:
            what = f"timed out after {self._spec.timeout_s:g} s (timeout_s) while {doing}"
        except (OSError, WebSocketException, ValueError) as error:
            what = f"failed while {doing}: {type(error).__name__}: {error}"
        finally:
            alarm.cancel()
        # Outside the handler: the library's frames hold the key, and pytest would print them.
        raise self.failure(what)
