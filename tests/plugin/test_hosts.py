"""Workers on other hosts: a real sshd on loopback, with a folder of its own for each host."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")
SUITE = """
import allure
exp = simgate.Experiment("e", range(30), arms=["a", "b"], tiers=["x", "y"])

@exp.episodes
def test_episode(case, record):
    time.sleep(0.01)
    if case.seed == 20 and os.path.exists("unplug"):
        os.kill(int(open("unplug").read()), 15)
        os._exit(1)
    allure.attach(str(case), "name")
    record(host=len(os.getcwd()), worker=int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))
    record.trace([[case.seed]], [])

@exp.gate
def test_gate(results):
    assert results.traces(arm="a", tier="x").identical_to(results.traces(arm="b", tier="y"))
"""


@pytest.fixture
def sshd(tmp_path):
    if not SSHD:
        pytest.skip("needs OpenSSH's server")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # as root it will not start without
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "sshd").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\n"
        "PasswordAuthentication no\nStrictModes no\nPidFile none\nUsePAM yes\n"
    )
    (tmp_path / "ssh").write_text(
        f"HostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {key}\n"
        f"UserKnownHostsFile {tmp_path}/known\nStrictHostKeyChecking accept-new\nBatchMode yes\n"
    )
    with subprocess.Popen([SSHD, "-D", "-f", tmp_path / "sshd"]) as server:
        for _ in range(100):
            with socket.socket() as client:
                if not client.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.1)
        yield server, tmp_path / "ssh"
        server.terminate()


@pytest.fixture
def on_hosts(run, pytester, sshd, tmp_path):
    run(SUITE, "--collect-only")
    hosts = [tmp_path / "host", tmp_path / "other_host"]
    arguments = ["--dist=load"]
    for host in hosts:
        host.mkdir()
        shutil.copy(pytester.path / "test_suite.py", host)
        place = f"chdir={host}//python={sys.executable}//env:SIMGATE_CACHE={tmp_path}"
        arguments += ["--tx", f"ssh=node//ssh_config={sshd[1]}//{place}"]
    return hosts, lambda: run(None, *arguments, apart=True)


def test_records_traces_and_attachments_come_home(on_hosts):
    hosts, go = on_hosts
    done = go()
    assert (done.exit, done.gates) == (0, {"test_gate": "passed"})
    assert {r["metrics"]["host"] for r in done.records} == {len(str(host)) for host in hosts}
    assert len(list(done.folder.glob("traces/e/*"))) == 120
    assert len(list(done.folder.glob("attachments/*"))) == 120


def test_a_host_with_other_code_is_refused(on_hosts):
    hosts, go = on_hosts
    with (hosts[1] / "test_suite.py").open("a") as suite:
        suite.write("\nEDITED = True\n")
    done = go()
    assert (done.exit, "code: test_suite.py changed" in done.output) == (4, True)


def test_a_lost_host_fails_the_run_and_resume_finishes_it(on_hosts, sshd, run):
    hosts, go = on_hosts
    for host in hosts:
        (host / "unplug").write_text(str(sshd[0].pid))
    lost = go()
    assert (lost.exit != 0, lost.gates) == (True, {"test_gate": "incomplete"})
    resumed = run(None, "--simgate-resume", folder=lost.folder, apart=True)
    assert (resumed.exit, len(resumed.records)) == (0, 120)


def test_a_seed_stays_on_one_machine_type(run, pytester):
    pytester.makeconftest(
        """
        import os
        from pytest_simgate.results import provenance
        provenance._cpu = lambda: os.environ.get("PYTEST_XDIST_WORKER", "")
        """
    )
    done = run(SUITE, "-n", "2")
    homes = {(record["seed"], record["metrics"]["worker"]) for record in done.records}
    assert (done.exit, len(homes), {worker for _, worker in homes}) == (0, 30, {0, 1})
    assert (
        "cannot be resumed" in run(None, "-n", "2", "--simgate-resume", folder=done.folder).output
    )
