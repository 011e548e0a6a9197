"""Workers on other hosts: each is a real sshd on loopback, with a folder of its own."""

import getpass
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")
IMPATIENT = "-o ServerAliveInterval=1 -o ServerAliveCountMax=1 -o ConnectTimeout=2"
SUITE = """
import allure, contextlib, ctypes, glob
from pathlib import Path
exp = simgate.Experiment("e", range(30), arms=["a", "b"])

def reached(place):
    # Only the first worker to get to a planted fault sets it off.
    if os.path.exists(f"../{place}"):
        os.rename(f"../{place}", f"../{place}.by")
        fault = Path(f"../{place}.by").read_text()
        Path(f"../{place}.by").write_text(Path.cwd().name)
        exec(fault)

def unplug(number=9):
    time.sleep(0.1)  # for the last case's report to leave
    os.kill(int(Path("pid").read_text()), number)
    for mark in glob.glob("connection-*"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(mark.rpartition("-")[2]), number)
    os._exit(0)

@pytest.fixture(scope="session", autouse=True)
def every_worker_is_up():
    Path(f"../up-{os.environ.get('PYTEST_XDIST_WORKER')}").touch()
    while len(glob.glob("../up-*")) < int(os.environ.get("WORKERS", 0)):
        time.sleep(0.02)

@exp.episodes
def test_episode(case, record):
    time.sleep(0.01)
    reached(f"{case.seed}{case.arm}")
    allure.attach(str(case), "name")
    record(host=len(os.getcwd()), worker=int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))
    record.trace([[case.seed]], [])

@exp.gate
def test_gate(results):
    reached("gate")
    assert results.traces(arm="a").identical_to(results.traces(arm="b"))

@exp.verdict
def test_verdict():
    return "same"
"""
CONFTEST = """
import os
from pytest_simgate.results import provenance

if "SSH_CONNECTION" in os.environ and os.path.exists("pid"):
    pid = os.getpid()
    while True:
        parent, name = open(f"/proc/{pid}/stat").read().split()[3:0:-2]
        if name.startswith("(sshd"):
            break
        pid = parent
    open(f"connection-{pid}", "w").close()
if os.path.exists("../types_differ"):
    provenance._cpu = lambda: os.path.basename(os.getcwd())
"""


class Hosts:
    def __init__(self, root, run):
        self.root, self._run = root, run
        self.folders = [root / "host", root / "other_host"]
        self.servers = []

    def plant(self, place, fault):
        (self.root / place).write_text(fault)

    def struck_at(self, place):
        return (self.root / f"{place}.by").read_text()

    def run(self, workers=1, options=""):
        arguments = ["--dist=load"]
        for folder in self.folders:
            ssh = f"ssh={options} {folder.name}".replace("= ", "=")
            env = f"env:SIMGATE_CACHE={self.root}//env:WORKERS={2 * workers}"
            place = f"chdir={folder}//python={sys.executable}//{env}"
            arguments += ["--tx", f"{workers}*{ssh}//ssh_config={self.root}/ssh//{place}"]
        return self._run(None, *arguments, apart=True)


def serve(folder, key, stack):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "sshd").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\n"
        "PasswordAuthentication no\nStrictModes no\nPidFile none\nUsePAM yes\n"
    )
    server = stack.enter_context(subprocess.Popen([SSHD, "-D", "-f", folder / "sshd"]))
    stack.callback(server.kill)
    (folder / "pid").write_text(str(server.pid))
    for _ in range(500):
        with socket.socket() as client:
            if not client.connect_ex(("127.0.0.1", port)):
                break
        time.sleep(0.02)
    return server, port


@pytest.fixture
def hosts(run, pytester, tmp_path):
    if not SSHD or not Path("/proc/self").exists():
        pytest.skip("needs OpenSSH's server, on Linux")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # as root it will not start without
    key, hosts = tmp_path / "key", Hosts(tmp_path, run)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    pytester.makeconftest(CONFTEST)
    run(SUITE, "--collect-only")
    config = (
        f"HostName 127.0.0.1\nUser {getpass.getuser()}\nIdentityFile {key}\nBatchMode yes\n"
        f"UserKnownHostsFile {tmp_path}/known\nStrictHostKeyChecking accept-new\n"
        "KexAlgorithms curve25519-sha256\n"  # the quickest
    )
    with ExitStack() as stack:
        for folder in hosts.folders:
            folder.mkdir()
            for name in ("test_suite.py", "conftest.py"):
                shutil.copy(pytester.path / name, folder)
            server, port = serve(folder, key, stack)
            hosts.servers.append(server)
            config += f"Host {folder.name}\nPort {port}\n"
        (tmp_path / "ssh").write_text(config)
        yield hosts


def lost_hosts(done):
    return [each for each in done.summary["notices"] if each.startswith("LOST HOST")]


def episodes(done):
    """Without what says where each ran."""
    return [{**record, "metrics": {}} for record in done.facts[0]]


def test_a_host_with_other_code_is_refused(hosts):
    with (hosts.folders[1] / "test_suite.py").open("a") as suite:
        suite.write("\nEDITED = True\n")
    (hosts.root / "up-refused").touch()
    done = hosts.run()
    assert (done.exit, "code: test_suite.py changed" in done.output) == (4, True)


def test_a_host_that_is_down_at_the_start_is_named(hosts):
    hosts.servers[0].kill()
    done = hosts.run()
    assert (done.exit, "cannot start a worker on the host host." in done.output) == (4, True)


def test_the_cases_of_a_lost_host_go_to_the_other_and_all_comes_home(hosts, run):
    hosts.plant("10a", "unplug()")
    done = hosts.run(workers=2)
    assert (done.exit, done.summary["verdicts"]) == (0, {"e": "same"})
    assert episodes(done) == episodes(run(None))
    assert {r["metrics"]["host"] for r in done.records} == {len(str(f)) for f in hosts.folders}
    assert len(list(done.folder.glob("traces/e/*"))) == 60
    assert len(list(done.folder.glob("attachments/*"))) == 60
    (notice,) = lost_hosts(done)
    said = re.match(r"LOST HOST: (\w+)\. Of the work that it held, [2-4] cases moved", notice)
    assert (said[1], said[0] in done.output) == (hosts.struck_at("10a"), True)


def test_a_host_that_goes_silent_in_a_gate_is_given_up_on(hosts):
    """The other worker has by then been told to leave, or waits for this very gate."""
    hosts.plant("gate", f"unplug({signal.SIGSTOP:d})")
    try:
        done = hosts.run(options=IMPATIENT)
    finally:
        for mark in (hosts.root / hosts.struck_at("gate")).glob("connection-*"):
            os.kill(int(mark.name.rpartition("-")[2]), signal.SIGKILL)
    assert (done.exit, done.summary["verdicts"]) == (0, {"e": "same"})
    assert "1 gate" in lost_hosts(done)[0]


@pytest.mark.parametrize(
    ("fault", "is_lost"),
    [
        ("os.killpg(0, 9)", False),  # its shell too, so that no word of the death comes
        ("os.kill(int(open('pid').read()), 9); ctypes.string_at(0)", True),
    ],
    ids=["the host answers", "the host reports the death, then answers no more"],
)
def test_an_episode_that_kills_its_worker_gets_no_second_try(hosts, fault, is_lost):
    hosts.plant("10a", fault)
    done = hosts.run()
    assert (done.exit, len(done.records), bool(lost_hosts(done))) == (1, 60, is_lost)
    assert [r["seed"] for r in done.records if r["status"] == "error"] == [10]


def test_a_run_that_loses_every_host_is_red_and_resume_finishes_it(hosts, run):
    hosts.plant("10a", "unplug()")
    hosts.plant("20a", "unplug()")
    lost = hosts.run()
    assert (lost.exit, lost.gates, len(lost_hosts(lost))) == (1, {"test_gate": "incomplete"}, 2)
    assert ("every host was lost" in lost.output, len(lost.records) > 30) == (True, True)
    resumed = run(None, "--simgate-resume", folder=lost.folder, apart=True)
    assert (resumed.exit, len(resumed.records)) == (0, 60)


@pytest.mark.parametrize(("place", "status"), [("10a", 0), ("10b", 1)])
def test_a_seed_moves_to_another_machine_type_only_whole(hosts, place, status):
    (hosts.root / "types_differ").touch()
    hosts.plant(place, "unplug()")
    done = hosts.run()
    homes = {(record["seed"], record["metrics"]["host"]) for record in done.records}
    assert (done.exit, len(homes)) == (status, len(dict(homes)))
    assert ("seed 10 began on a machine type" in done.output) == bool(status)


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
