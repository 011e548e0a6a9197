"""A resume keeps only the episodes that it can show to be fresh."""

import socketserver
import threading
from types import SimpleNamespace

import pytest

# Only seed 7 feels a change, and no audit samples it.
SUITE = """
import socket
exp = simgate.Experiment("e", range({seeds}), arms=["a", "b"], {declared})
{at_import}

@pytest.fixture(scope="session")
def gain(request):
    {gain}

@exp.episodes
def test_episode(case, record, gain):
    with open(os.environ["CALLS"], "a") as calls:
        calls.write("x")
    assert str(case) != os.environ.get("FAULT")
    record(fell={fell}, {more})
    {trace}

@exp.gate
def test_gate(results):
    assert results.sample("fell", arm="b").none()
"""


def suite(**changes):
    parts = {
        "seeds": 20,
        "declared": "",
        "at_import": "",
        "gain": "return 1",
        "fell": "case.seed == 7 and gain != 1",
        "more": "",
        "trace": "record.trace([[case.seed]], [[0]])",
    }
    return SUITE.format(**parts | changes)


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    """calls() counts the episodes run since it was last asked."""
    monkeypatch.setenv("CALLS", str(path := tmp_path / "calls"))

    def count():
        made = len(path.read_text())
        path.unlink()
        return made

    return count


@pytest.fixture
def resume(run, calls):
    def go(first, *arguments):
        calls()
        return run(None, "--simgate-resume", *arguments, folder=first.folder)

    return go


@pytest.mark.parametrize(
    ("file", "content", "parts"),
    [
        ("checkpoints/w.txt", "{}", {"gain": "return int(open('checkpoints/w.txt').read())"}),
        ("w.txt", "{}", {"at_import": "W = int(open('w.txt').read())", "gain": "return W"}),
        ("late.py", "GAIN = {}", {"gain": "import late; return late.GAIN"}),
    ],
)
def test_a_file_that_episodes_read_must_be_unchanged(
    run, resume, calls, pytester, file, content, parts
):
    path = pytester.path / file
    path.parent.mkdir(exist_ok=True)
    path.write_text(content.format(1))
    first = run(suite(**parts))
    assert (resume(first).exit, calls()) == (0, 6)
    run(None)
    path.write_text(content.format(22))
    done = resume(first)
    assert (done.gates, calls()) == ({"test_gate": "failed"}, 40)
    assert f"NOT REUSED: 40 stored episodes, since file {file} changed" in done.output
    assert len((done.folder / "replaced.jsonl").read_text().splitlines()) == 40


@pytest.mark.parametrize(
    ("gain", "file"),
    [
        ("import glob; return int(open(max(glob.glob('w/*'))).read())", "w/2.txt"),
        ("return os.path.getsize('w/model.safetensors')", "w/model.safetensors"),  # as if native
    ],
)
def test_a_newer_checkpoint_or_one_that_native_code_opens_is_noticed(
    run, resume, pytester, gain, file
):
    folder = pytester.mkdir("w")
    (folder / ("1.txt" if "glob" in gain else "model.safetensors")).write_text("1")
    first = run(suite(gain=gain))
    (pytester.path / file).write_text("22")
    assert (first.exit, resume(first).gates) == (0, {"test_gate": "failed"})


def test_a_suite_s_own_option_must_be_unchanged_and_is_not_stored(run, resume, pytester):
    pytester.makeconftest("def pytest_addoption(parser): parser.addoption('--gain')")
    first = run(suite(gain="return len(request.config.option.gain) - 5"), "--gain=secret")
    assert "secret" not in "".join(file.read_text() for file in first.folder.glob("*.json*"))
    assert "REUSED: 34" in resume(first, "--gain=secret").output
    assert resume(first, "--gain=another").gates == {"test_gate": "failed"}


def test_episodes_that_called_a_server_run_again(run, resume):
    served = SimpleNamespace(gain=b"1")

    class Answer(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(served.gain)

    with socketserver.TCPServer(("127.0.0.1", 0), Answer) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            connect = f"with socket.create_connection({server.server_address}) as link:"
            first = run(suite(gain=f"{connect} return int(link.recv(1))"))
            served.gain = b"2"
            assert (first.exit, resume(first).gates) == (0, {"test_gate": "failed"})
        finally:
            server.shutdown()


@pytest.mark.parametrize("seeds", [20, 50, 200])
@pytest.mark.parametrize("trace", [{}, {"trace": ""}])
def test_the_audit_covers_the_metrics_of_every_cell(run, resume, monkeypatch, seeds, trace):
    first = run(suite(seeds=seeds, fell="case.arm == os.environ.get('FALLS')", **trace))
    monkeypatch.setenv("FALLS", "b")
    done = resume(first)
    assert (first.exit, done.gates) == (0, {"test_gate": "failed"})
    assert all(record["metrics"]["fell"] for record in done.records if record["arm"] == "b")


def test_a_change_met_after_episodes_were_kept_stops_the_run(run, resume, monkeypatch):
    first = run(suite(fell="case.seed > 15 and 'LATE' in os.environ"))
    monkeypatch.setenv("LATE", "1")
    assert (resume(first).gates, first.records) == ({"test_gate": "incomplete"}, [])


@pytest.mark.parametrize(("declared", "count"), [("timings=['at_ns']", 6), ("", 40)])
def test_a_timing_does_not_make_a_sound_run_red(run, resume, calls, declared, count):
    first = run(suite(more="at_ns=time.time_ns()", declared=declared))
    assert (resume(first).exit, calls()) == (0, count)


def test_nothing_is_kept_of_a_policy_that_samples(run, resume, calls):
    option = "--simgate-policy=P=random:random?stochastic=true"
    first = run(suite(declared="policies=['P']"), option)
    assert (resume(first, option).exit, calls()) == (0, 40)


def test_an_edited_record_or_emptied_trace_runs_again(run, resume, calls):
    first = run(suite(gain="return 2"))
    episodes, trace = first.folder / "episodes.jsonl", first.folder / "traces/e/a-seed3.npz"
    episodes.write_text(episodes.read_text().replace('"fell": true', '"fell": false'))
    trace.write_bytes(b"")
    done = resume(first)
    assert (done.gates, calls(), trace.stat().st_size > 0) == ({"test_gate": "failed"}, 9, True)


def test_a_gate_alone_cannot_judge_stored_episodes(run, resume):
    assert resume(run(suite()), "-k", "test_gate").gates == {"test_gate": "incomplete"}


def test_an_error_in_an_audit_is_an_error_and_its_retry_is_reported(run, resume, monkeypatch):
    first = run(suite())
    facts = first.facts
    monkeypatch.setenv("FAULT", "e/a-seed0")
    done = resume(first)
    assert (done.exit, "1 case errored" in done.output, "stale" in done.output) == (1, True, False)
    monkeypatch.delenv("FAULT")
    done = resume(first)
    assert (done.exit, done.facts) == (0, facts)
    assert any(each.startswith("RETRIED: 1 case") for each in done.summary["notices"])
