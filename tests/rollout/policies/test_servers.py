import logging
import socket
import ssl
import subprocess
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from threading import Event, Thread

import msgpack
import numpy as np
import pytest
from websockets.sync.server import serve as serve_frames

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.policies.errors import PolicyError
from pytest_simgate.rollout.policies.load import load_policy
from tests.public import openpi

both = pytest.mark.parametrize("protocol", ["openpi", "vla-eval"])


def hold(sent):
    return {"actions": np.tile(sent["state"], (3, 1))}


@both
def test_the_server_gets_the_observation_bit_for_bit(serve, observation, protocol):
    seen = []
    server = serve(protocol, lambda sent: seen.append(sent) or hold(sent))
    with closing(load_policy(f"{server.url}&seed_key=seed&facts=joint_limits_rad")) as policy:
        policy.reset(7)
        assert (policy(observation) == observation.joints_rad).all()
    np.testing.assert_equal(
        seen[-1],
        {
            "images": observation.images,
            "state": observation.joints_rad,
            "prompt" if protocol == "openpi" else "task_description": "lift it",
            "seed": 7,
            "joint_limits_rad": observation.facts["joint_limits_rad"],
        },
    )


def test_keys_can_be_laid_out_flat(serve, observation):
    seen = []
    server = serve("openpi", lambda sent: seen.append(set(sent)) or {"actions": sent["o/s"]})
    with closing(load_policy(f"{server.url}&images_key=&cameras=top:o/i&state_key=o/s")) as policy:
        policy(observation)
    assert seen[-1] == {"o/i", "o/s", "prompt"}


def test_vla_eval_gets_the_seed_and_drops_its_queue_on_discard(serve, observation):
    ramp = np.array([[0.0], [0.125], [0.25]])
    server = serve("vla-eval", lambda sent: {"actions": sent["state"] + ramp}, chunk_size=3)
    with closing(load_policy(server.url)) as policy:
        policy.reset(5)
        assert [policy(observation)[0, 0] for _ in range(2)] == [0, 0.125]
        policy.discard()
        assert policy(observation)[0, 0] == 0
    assert server.starts[-1] == {"task": {"seed": 5}}


def test_chunk_cuts_the_queue_that_a_vla_eval_server_keeps(serve, observation):
    ramp = np.arange(5)[:, None] / 8
    server = serve("vla-eval", lambda sent: {"actions": sent["state"] + ramp}, chunk_size=5)
    with closing(load_policy(f"{server.url}&chunk=2")) as policy:
        assert [policy(observation)[0, 0] for _ in range(5)] == [0, 0.125, 0, 0.125, 0]


def test_a_pause_longer_than_the_servers_patience_loses_nothing(serve, observation, monkeypatch):
    server_side = openpi("websocket_policy_server")._server
    impatient = partial(server_side.serve, ping_interval=0.1, ping_timeout=0.6)  # 20 and 20
    monkeypatch.setattr(server_side, "serve", impatient)
    with closing(load_policy(serve("openpi", hold).url)) as policy:
        before = policy(observation)
        time.sleep(1.5)
        np.testing.assert_equal(policy(observation), before)


def test_a_large_answer_in_pieces_arrives_whole_over_tls(observation, tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    answer = msgpack.packb({"actions": observation.joints_rad.tolist(), "more": bytes(2**20)})

    def in_pieces(connection):
        connection.send(msgpack.packb({}))
        for _ in connection:
            connection.send([answer[:9], answer[9:]])

    with serve_frames(in_pieces, "127.0.0.1", 0, ssl=context) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"wss://127.0.0.1:{server.socket.getsockname()[1]}"
        with pytest.raises(SetupError, match="certificate verify failed"):
            load_policy(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        with closing(load_policy(url)) as policy:
            assert (policy(observation) == observation.joints_rad).all()


@both
@pytest.mark.parametrize("trouble", ["error", "slow", "restart"])
def test_trouble_is_an_error_in_time_and_the_next_case_runs(serve, observation, protocol, trouble):
    server, release = serve(protocol, hold), Event()
    with closing(load_policy(f"{server.url}&timeout_s=1")) as policy:
        policy(observation)
        if trouble == "error":
            server.answer, message = lambda sent: 1 / 0, "ZeroDivisionError"
        elif trouble == "slow":
            server.answer = lambda sent: release.wait(20) and {"actions": np.ones(4)}
            message = "timed out after 1 s"
        else:
            server.stop()
            message = "connection was closed"
        started_s = time.monotonic()
        with pytest.raises(PolicyError, match=message):
            policy(observation)
        assert time.monotonic() - started_s < 5
        server.answer = hold
        release.set()
        if trouble == "restart":
            server.thread.join(10)
            server.start()
        policy.reset(1)
        assert (policy(observation) == observation.joints_rad).all()


def test_a_server_that_stops_reading_cannot_hang_a_send(serve, observation):
    server, release = serve("openpi", hold), Event()
    with closing(load_policy(f"{server.url}&timeout_s=1")) as policy:
        policy(observation)
        server.loop.call_soon_threadsafe(release.wait, 20)
        huge = replace(observation, images={"top": np.zeros((3000, 3000, 3), np.uint8)})
        with pytest.raises(PolicyError, match="timed out"):
            policy(huge)
        release.set()


@pytest.mark.parametrize(("listens", "message"), [(False, "Refused"), (True, "timed out")])
def test_a_dead_or_mute_server_stops_the_run(listens, message):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        with pytest.raises(SetupError, match=message):
            load_policy(f"ws://127.0.0.1:{port.getsockname()[1]}?timeout_s=0.5")


@pytest.mark.parametrize(("real", "declared"), [("openpi", "vla-eval"), ("vla-eval", "openpi")])
def test_the_wrong_protocol_names_the_right_one(serve, real, declared):
    url = serve(real, hold).url.replace(real, declared)
    with pytest.raises(SetupError, match=f"needs protocol={real}"):
        load_policy(f"{url}&timeout_s=1")


def test_the_key_reaches_the_server_and_nothing_else(monkeypatch, caplog):
    headers = []

    def echo_the_key(connection):
        headers.append(connection.request.headers["Authorization"])
        connection.send(f"bad credentials: {headers[0]}")

    monkeypatch.setenv("TEAM_KEY", "hunter2")
    caplog.set_level(logging.DEBUG)
    with serve_frames(echo_the_key, "127.0.0.1", 0, logger=logging.Logger("server")) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        with pytest.raises(SetupError, match=r"Api-Key \*\*\*") as caught:
            load_policy(f"ws://127.0.0.1:{server.socket.getsockname()[1]}?api_key_env=TEAM_KEY")
    assert headers == ["Api-Key hunter2"]
    caught.traceback = caught.traceback[1:]  # all but this test's own frame
    assert "hunter2" not in caplog.text + str(caught.getrepr(showlocals=True, funcargs=True))
