"""Runs that hang, die, or are given awkward names and numbers."""

import shlex

import pytest

SUITE = """
import ctypes
exp = simgate.Experiment("e", range(12), timeout_s={timeout_s})

@pytest.fixture
def rig(case):
    yield
    if case.seed == 3:
        {teardown}

@exp.episodes
def test_episode(case, record, rig):
    if case.seed in {seeds}:
        {fault}
    record(success=True)

@exp.gate
def test_gate(results):
    assert results.sample("success").all()
"""


def suite(fault="pass", teardown="pass", timeout_s=60, seeds=(3,)):
    return SUITE.format(fault=fault, teardown=teardown, timeout_s=timeout_s, seeds=seeds)


@pytest.mark.parametrize("fault", ["os._exit(0)", "ctypes.CDLL(None).exit(0)"])
def test_an_exit_in_a_serial_episode_is_red(run, fault):
    done = run(suite(fault), apart=True)
    assert (done.exit, done.gates) == (1, {"test_gate": "incomplete"})


def test_a_forked_child_still_exits_as_it_likes(run):
    fault = "assert os.waitpid(os.fork() or os._exit(0), 0)[1] == 0"
    assert run(suite(fault), apart=True).exit == 0


def test_the_time_limit_outlives_an_error_and_pytest_s_own_timer(run):
    source = suite("1 / 0", teardown="time.sleep(100)", timeout_s=1)
    done = run(source, "-o", "faulthandler_timeout=90", apart=True)
    assert (done.exit != 0, "past timeout_s" in done.records[-1]["error"]) == (True, True)
    assert "in rig" in done.output  # where it hung


def test_a_serial_segfault_is_recorded_and_resume_gets_past_it(run):
    died = run(suite("ctypes.string_at(0)"), apart=True)
    resumed = run(None, "--simgate-resume", folder=died.folder, apart=True)
    assert "died during this case" in (died.folder / "earlier-errors.jsonl").read_text()
    assert [r["seed"] for r in resumed.records if r["status"] == "error"] == [3]
    assert (resumed.exit, len(resumed.records), resumed.summary["finished"]) == (1, 12, True)


def test_many_dead_workers_cost_only_their_cases(run):
    done = run(suite("os._exit(1)", seeds=range(1, 7)), "-n", "1")
    assert [r["status"] == "error" for r in done.records] == [0 < n < 7 for n in range(12)]


def test_a_run_folder_outside_the_project_does_not_move_its_root(run, pytester, monkeypatch):
    project = pytester.mkdir("project")
    (project / "test_it.py").write_text(f"import pytest, pytest_simgate as simgate\n{suite()}")
    monkeypatch.chdir(project)
    arguments = ("test_it.py", "--simgate-dir", "../out")
    assert pytester.runpytest_inprocess(*arguments).ret == 0
    for workers in ((), ("-n", "1")):
        assert pytester.runpytest_subprocess(*arguments, "--simgate-resume", *workers).ret == 0


@pytest.mark.parametrize("timeout_s", [-1, "'5'", 1e18, "float('nan')"])
def test_an_impossible_time_limit_is_refused(run, timeout_s):
    done = run(suite(timeout_s=timeout_s))
    assert (done.exit, "give a number of seconds" in done.output) == (2, True)


def test_huge_metrics_are_kept_and_refuse_only_an_estimate(run):
    source = suite().replace("success=True", "success=True, far=1.7e308")
    assert run(source).summary["cells"][0]["means"]["far"] == pytest.approx(1.7e308)
    done = run(source.replace('"success").all()', '"far").mean().at_least(0)'))
    assert (done.exit, "larger unit" in done.output) == (1, True)


def test_the_longest_names_in_any_script_work(run):
    names = f"{'実' * 80!r}, range(2), arms=[{'腕' * 80!r}], tiers=[{'層' * 80!r}]"
    source = suite().replace('"e", range(12)', names)
    done = run(source.replace("success=True)", "success=False); record.trace([[case.seed]], [])"))
    assert (done.gates, len(list(done.folder.glob("traces/*/*")))) == ({"test_gate": "failed"}, 2)
    line = next(each for each in done.result.outlines if each.startswith("rerun one: "))
    assert len(run(None, *shlex.split(line)[3:]).records) == 1
