"""One call through our client and through openpi's own, to the same server in another process."""

import multiprocessing
import socket
import time
from contextlib import closing

import numpy as np
import pytest

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.observation import Observation
from pytest_simgate.rollout.policies.load import load_policy
from tests.public import openpi


class HoldStill:
    def infer(self, observation):
        return {"actions": np.tile(observation["state"], (30, 1))}


@pytest.fixture
def url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = openpi("websocket_policy_server").WebsocketPolicyServer(HoldStill(), "127.0.0.1", port)
    process = multiprocessing.get_context("fork").Process(target=server.serve_forever)
    process.start()
    yield f"ws://127.0.0.1:{port}"
    process.kill()
    process.join()


def load_when_up(url):
    for _ in range(100):
        try:
            return load_policy(url)
        except SetupError:
            time.sleep(0.1)
    pytest.fail("the server did not start")


def test_policy_client(publish, url):
    frames = np.random.default_rng(0).integers(256, size=(2, 224, 224, 3), dtype=np.uint8)
    images = {"wrist": frames[0], "top": frames[1]}
    state = np.full(6, 0.25, np.float32)
    observation = Observation(state, images, facts={"joint_limits_rad": np.tile([-2, 2], (6, 1))})
    with closing(load_when_up(url)) as ours:
        theirs = openpi("openpi_client.websocket_client_policy").WebsocketClientPolicy(url)
        calls = (
            lambda: ours(observation),
            lambda: theirs.infer({"images": images, "state": state, "prompt": ""})["actions"],
        )
        np.testing.assert_array_equal(calls[0](), calls[1]())
        cpu_us, wall_us = np.zeros((2, 1000, 2))
        for repeat, client in np.ndindex(cpu_us.shape):
            cpu_s, wall_s = time.process_time(), time.perf_counter()
            calls[client]()
            cpu_us[repeat, client] = (time.process_time() - cpu_s) * 1e6
            wall_us[repeat, client] = (time.perf_counter() - wall_s) * 1e6
    cpu, wall = np.median(cpu_us, axis=0), np.median(wall_us, axis=0)
    publish(
        "policy_client",
        ours=cpu[0],
        baseline=cpu[1],
        unit="client CPU µs per call, two 224 px frames",
        ours_round_trip=wall[0],
        baseline_round_trip=wall[1],
    )
