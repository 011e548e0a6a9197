"""Clients for the openpi and vla-eval protocols: msgpack over a websocket."""

import time
from contextlib import suppress
from typing import Any

import msgpack
import numpy as np

from pytest_simgate.errors import unknown
from pytest_simgate.rollout.policies.connection import Connection
from pytest_simgate.rollout.policies.contract import PolicyInput
from pytest_simgate.rollout.policies.errors import PolicyError
from pytest_simgate.rollout.policies.spec import PolicySpec


class _Client:
    """A connection per episode: a server that restarts costs the case in flight and no more."""

    task_key: str
    array_keys: tuple[str | bytes, ...]  # marker, data, dtype, shape

    def __init__(self, spec: PolicySpec) -> None:
        self._spec, self._connection, self._seed = spec, Connection(spec), 0
        self._packer = msgpack.Packer(default=self._encode_array, autoreset=False)

    def begin(self, seed: int) -> None:
        self._end()
        self._seed = seed
        self._connection.open()

    def close(self) -> None:
        self._end()
        self._connection.close()

    def _say_goodbye(self) -> None:
        self._connection.hang_up()

    def _end(self) -> None:
        if self._connection.is_open:
            with suppress(PolicyError):  # that episode is over, and had all its answers
                self._say_goodbye()

    def _payload(self, observation: PolicyInput) -> dict[str, Any]:
        spec, images = self._spec, dict(observation.images)
        payload: dict[str, Any] = {spec.images_key: images} if spec.images_key else images
        payload[spec.state_key] = observation.state
        payload[spec.task_key or self.task_key] = observation.task
        if spec.seed_key:
            payload[spec.seed_key] = self._seed
        for name in spec.facts:
            if name not in observation.facts:
                raise unknown("fact", name, observation.facts)
            payload[name] = observation.facts[name]
        return payload

    def _ask(self, message: dict[str, Any] | None, doing: str) -> dict[str, Any]:
        if message is None:
            frame = self._connection.ask(None, doing)
        else:
            with self._packed(message) as question:
                frame = self._connection.ask(question, doing)
        try:
            answer = msgpack.unpackb(frame, object_hook=self._decode_array, strict_map_key=False)
        except (ValueError, TypeError, KeyError):
            answer = None
        if not isinstance(answer, dict):
            raise self._connection.failure("sent something other than a msgpack map")
        return answer

    def _packed(self, message: dict[str, Any]) -> memoryview:
        """The packer's own buffer, which spares a copy of every frame."""
        self._packer.reset()
        self._packer.pack(message)
        return self._packer.getbuffer()

    def _encode_array(self, value: Any) -> object:
        if isinstance(value, np.generic):
            return value.item()
        array = np.asarray(value, order="C")
        if array.dtype.kind not in "biuf":
            raise PolicyError(f"cannot send a {type(value).__name__} to a policy server")
        marker, data, dtype, shape = self.array_keys
        return {marker: True, data: array.data, dtype: array.dtype.str, shape: array.shape}

    def _decode_array(self, fields: dict[Any, Any]) -> object:
        marker, data, dtype, shape = self.array_keys
        if marker not in fields:
            return fields
        return np.frombuffer(fields[data], fields[dtype]).reshape(fields[shape])


class OpenpiClient(_Client):
    """The protocol has no reset and no seed: the server alone decides whether it repeats."""

    remembers = False

    task_key = "prompt"
    array_keys = (b"__ndarray__", b"data", b"dtype", b"shape")

    def begin(self, seed: int) -> None:
        super().begin(seed)
        self._ask(None, "waiting for its metadata (a vla-eval server needs protocol=vla-eval)")

    def ask(self, observation: PolicyInput) -> object:
        return self._ask(self._payload(observation), "waiting for an action")

    def discard(self) -> None:
        """The server answers with whole chunks, so it has no queue to drop."""


class VlaEvalClient(_Client):
    task_key = "task_description"
    array_keys = ("__ndarray__", "data", "dtype", "shape")
    _sequence = 0
    _handed_out = 0  # single actions, from the queue that the server keeps

    def begin(self, seed: int) -> None:
        super().begin(seed)
        version = self._request("hello", {"protocol_version": 1}, "hello").get("protocol_version")
        if version != 1:
            raise self._connection.failure(f"speaks protocol {version}, and this client speaks 1")
        self._start_episode()

    def ask(self, observation: PolicyInput) -> object:
        if self._spec.chunk and self._handed_out >= self._spec.chunk:
            self.discard()
        answer = self._request("observation", self._payload(observation), "action")
        self._handed_out += np.ndim(answer.get(self._spec.action_key, 0)) == 1
        return answer

    def discard(self) -> None:
        """The server hands out its chunk one action at a time, and drops it with the episode."""
        self._tell("episode_end", {})
        self._start_episode()

    def _start_episode(self) -> None:
        self._handed_out = 0
        self._tell("episode_start", {"task": {"seed": self._seed}})

    def _say_goodbye(self) -> None:
        self._tell("episode_end", {})
        super()._say_goodbye()

    def _tell(self, kind: str, payload: dict[str, Any]) -> None:
        with self._packed(self._message(kind, payload)) as message:
            self._connection.send(message)

    def _request(self, kind: str, payload: dict[str, Any], expected: str) -> dict[str, Any]:
        answer = self._ask(self._message(kind, payload), f"waiting for its {expected}")
        got, sequence, body = answer.get("type"), answer.get("seq"), answer.get("payload")
        if got == "error":
            raise self._connection.failure(f"reported an error: {body}")
        if (got, sequence) != (expected, self._sequence) or not isinstance(body, dict):
            raise self._connection.failure(
                f"sent {got} {sequence} in place of {expected} {self._sequence}; "
                "an openpi server needs protocol=openpi"
            )
        return body

    def _message(self, kind: str, payload: dict[str, Any]) -> dict[str, Any]:
        self._sequence += 1
        return {"type": kind, "payload": payload, "seq": self._sequence, "timestamp": time.time()}
