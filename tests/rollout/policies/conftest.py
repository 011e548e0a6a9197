"""The real servers of openpi and vla-eval, on loopback."""

import asyncio
import socket
from contextlib import suppress
from threading import Thread

import numpy as np
import pytest

from pytest_simgate.rollout.observation import Observation
from tests.public import openpi


class Served:
    """Serves `answer(observation)` from a thread. It can be stopped and started on one port."""

    def __init__(self, protocol, answer, **options):
        self.protocol, self.answer, self.options, self.starts = protocol, answer, options, []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"ws://127.0.0.1:{self.port}?protocol={protocol}"
        self.start()

    def start(self):
        self.loop = asyncio.new_event_loop()
        self.task = self.loop.create_task(self.server())
        self.thread = Thread(target=self.run, daemon=True)
        self.thread.start()
        while self.thread.is_alive():
            with (
                suppress(ConnectionRefusedError),
                socket.create_connection(("127.0.0.1", self.port)),
            ):
                return
            self.thread.join(0.01)

    def run(self):
        with suppress(asyncio.CancelledError):
            self.loop.run_until_complete(self.task)
        self.loop.close()

    def stop(self):
        if self.thread.is_alive():
            self.loop.call_soon_threadsafe(self.task.cancel)
            self.thread.join(0.2)

    def infer(self, observation):
        return self.answer(observation)

    def server(self):
        if self.protocol == "openpi":
            return (
                openpi("websocket_policy_server")
                .WebsocketPolicyServer(self, "127.0.0.1", self.port)
                .run()
            )
        predict = pytest.importorskip("vla_eval.model_servers.predict")
        from vla_eval.model_servers.serve import serve_async

        class Model(predict.PredictModelServer):
            def predict(_, observation, context):
                return self.answer(observation)

            async def on_episode_start(_, config, context):
                self.starts.append(config)
                await super().on_episode_start(config, context)

        return serve_async(Model(**self.options), "127.0.0.1", self.port)


@pytest.fixture
def serve():
    servers = []
    yield lambda *args, **options: servers.append(Served(*args, **options)) or servers[-1]
    for server in servers:
        server.stop()


@pytest.fixture
def observation():
    pixels = np.random.default_rng(0).integers(256, size=(2, 8, 12, 3), dtype=np.uint8)
    return Observation(
        np.array([0.0, -1.0, 1.0, 0.5]),
        images={"wrist": pixels[0], "top": pixels[1, ::-1]},
        facts={"joint_limits_rad": np.array([[-2, 2], [-2, 2], [-1, 2], [0, 2]])},
        task="lift it",
    )
