import filelock
import pytest

SUITE = """
exp = simgate.Experiment("e", range(30))

@exp.episodes
def test_episode(case, record):
    with open(os.environ["CALLS"], "a") as calls:
        calls.write("x")
    if case.seed == 20 and os.environ.get("FAULT"):
        exec(os.environ["FAULT"])
    record(success=True)
    record.trace([[case.seed, len(os.environ.get("DRIFT", ""))]], [])

@exp.gate
def test_gate(results):
    assert results.sample("success").mean().at_least(0.8)
"""


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    return tmp_path / "calls"


@pytest.mark.parametrize("signal", ["SIGKILL", "SIGINT"])
def test_a_killed_run_with_a_torn_line_resumes_to_the_same_records(run, monkeypatch, calls, signal):
    unbroken = run(SUITE)
    # A job started in the background inherits an ignored SIGINT.
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    monkeypatch.setenv("FAULT", f"{heed}; signal.raise_signal(signal.{signal})")
    killed = run(None, apart=True)
    assert (killed.exit != 0, killed.gates) == (True, {"test_gate": "incomplete"})
    finished = [record for record in killed.records if record["status"] == "ok"]
    assert (len(finished), killed.summary["finished"]) == (20, False)
    with (killed.folder / "episodes.jsonl").open("a") as episodes:
        episodes.write('{"experiment": "e", "se')
    monkeypatch.delenv("FAULT")
    calls.unlink()
    resumed = run(None, "--simgate-resume", folder=killed.folder, apart=True)
    assert (resumed.exit, resumed.facts) == (0, unbroken.facts)
    assert len(calls.read_text()) == 10 + 3  # the missing cases, and the audit


def test_resume_names_what_changed(run):
    first = run(SUITE)
    edited = run(SUITE.replace("0.8", "0.7"), "--simgate-resume", folder=first.folder)
    assert (edited.exit, "code: test_suite.py changed" in edited.output) == (4, True)
    reseeded = run(SUITE, "--simgate-resume", "--simgate-seeds=0-9", folder=first.folder)
    assert (reseeded.exit, "design: e differs in seeds" in reseeded.output) == (4, True)


def test_the_audit_catches_a_change_that_provenance_cannot_see(run, monkeypatch):
    first = run(SUITE)
    monkeypatch.setenv("DRIFT", "1")
    resumed = run(None, "--simgate-resume", folder=first.folder)
    assert (resumed.exit, resumed.gates) == (1, {"test_gate": "incomplete"})
    assert "audit" in resumed.output
    again = run(None, "--simgate-resume", folder=first.folder)
    assert (again.exit, again.facts) == (0, run(None).facts)


def test_two_runs_cannot_share_a_folder(run):
    first = run(SUITE)
    with filelock.FileLock(first.folder / ".lock"):
        second = run(None, "--simgate-resume", folder=first.folder, apart=True)
    assert (second.exit, "another run is writing" in second.output) == (4, True)


def test_a_full_disk_fails_loudly_and_resumes(run, monkeypatch):
    unbroken = run(SUITE)
    monkeypatch.setenv(
        "FAULT",
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (7000, -1))",
    )
    full = run(None, "--tb=no", apart=True)
    assert (full.exit, full.gates) == (1, {"test_gate": "incomplete"})
    assert "make room" in full.output
    monkeypatch.delenv("FAULT")
    resumed = run(None, "--simgate-resume", folder=full.folder, apart=True)
    assert (resumed.exit, resumed.facts) == (0, unbroken.facts)


def test_resume_notices_an_edit_to_the_user_s_policy(run, pytester):
    pytester.makepyfile(mine="def act(observation): return [0]")
    option = "--simgate-policy=P=mine:act"
    first = run(SUITE.replace("range(30)", "range(30), policies=['P']"), option)
    pytester.makepyfile(mine="def act(observation): return [1]")
    edited = run(None, option, "--simgate-resume", folder=first.folder)
    assert (first.exit, edited.exit, "code: mine.py changed" in edited.output) == (0, 4, True)
