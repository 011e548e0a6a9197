"""Real xdist workers, and what happens when they die."""

import pytest

MIXED = """
import allure
first = simgate.Experiment("first", range(12), arms=["copy", "lead"], follows={"copy": "lead"})
second = simgate.Experiment(
    "second", range(200), arms=["a", "b"], after=[first], sequential=simgate.Sequential(),
    bounds={"progress_cm": (0, 3)},
)

@first.episodes
def test_first(case, record, leader):
    time.sleep(random.random() / 100)
    if case.seed == 5 and case.arm == "lead" and os.environ.get("FAULT"):
        exec(os.environ["FAULT"])
    actions = leader.trace["actions"] if leader else [random.Random(case.seed).random()]
    allure.attach(str(case), "name")
    record.trace([[case.seed]], actions)

@first.gate
def test_copied(results):
    assert results.traces(arm="copy").identical_to(results.traces(arm="lead"))

@second.episodes
def test_second(case, record):
    record(progress_cm=random.Random(str(case)).uniform(0, 3))

@second.gate
def test_close(results):
    a, b = (results.sample("progress_cm", arm=arm) for arm in "ab")
    assert b.difference(a).at_least(-0.6)

@second.verdict
def test_verdict():
    return "close"

@pytest.mark.xdist_group("together")
@pytest.mark.parametrize("index", range(4))
def test_ordinary(index, seen=[]):
    seen.append(index)
    assert not os.environ.get("GROUPED") or len(seen) == index + 1
"""


@pytest.mark.parametrize(
    "mode",
    ["load", "loadgroup", "loadfile", "loadscope", "worksteal"],
)
def test_results_do_not_depend_on_the_workers(run, monkeypatch, mode):
    serial = run(MIXED, "-p", "no:xdist")
    monkeypatch.setenv("GROUPED", "" if mode in ("load", "worksteal") else "1")
    parallel = run(None, "-n", "3" if mode == "load" else "2", "--dist", mode)
    assert (serial.exit, parallel.exit) == (0, 0)
    assert 24 + 40 < len(serial.records) < 24 + 400
    assert parallel.facts == serial.facts


def test_a_worker_does_not_pay_for_importing_statsmodels(run, pytester):
    pytester.makeconftest(
        """
        import sys
        def pytest_runtest_teardown():
            assert "statsmodels" not in sys.modules
        """
    )
    done = run(MIXED, "-n", "1")
    assert (done.exit, done.summary["verdicts"]) == (0, {"second": "close"})


def test_dist_each_is_refused(run):
    done = run(MIXED, "-n", "2", "--dist", "each")
    assert (done.exit, "every case twice" in done.output) == (4, True)


def test_workers_with_different_designs_are_refused(run):
    source = MIXED.replace('"lead"})', '"lead"}, question=str(os.getpid()))')
    done = run(source, "-n", "2")
    assert (done.exit, "differs from the first" in done.output) == (4, True)


@pytest.mark.parametrize(
    "fault",
    [
        "import ctypes; ctypes.string_at(0)",
        "import ctypes; ctypes.PyDLL(None).sleep(100)",  # holds the GIL, as native code may
    ],
    ids=["segfault", "hang"],
)
def test_a_dead_worker_costs_one_case_and_resume_mends_it(run, monkeypatch, fault):
    source = MIXED.replace('"lead"})', '"lead"}, timeout_s=3)')
    unbroken = run(source)
    monkeypatch.setenv("FAULT", fault)
    broken = run(None, "-n", "2")
    assert (broken.exit, set(broken.gates.values())) == (1, {"incomplete"})
    assert len(broken.records) == 24
    assert [r["seed"] for r in broken.records if r["status"] == "error"] == [5, 5]
    monkeypatch.delenv("FAULT")
    resumed = run(None, "--simgate-resume", folder=broken.folder)
    assert (resumed.exit, resumed.facts) == (0, unbroken.facts)
    assert len((broken.folder / "earlier-errors.jsonl").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("fault", "arguments"),
    [
        ("os._exit(1)", ["--max-worker-restart=0"]),
        ("1 / 0", ["-x"]),
        ("pytest.exit('bye', returncode=0)", []),
        ("raise KeyboardInterrupt", []),
    ],
)
def test_a_run_cut_short_neither_hangs_nor_passes(run, monkeypatch, fault, arguments):
    monkeypatch.setenv("FAULT", fault)
    done = run(MIXED, "-n", "2", *arguments)
    assert done.exit != 0
    assert (set(done.gates.values()), done.summary["verdicts"]) == ({"incomplete"}, {})


def test_a_worker_s_internal_error_neither_hangs_nor_passes(run, pytester):
    pytester.makeconftest(
        """
        def pytest_runtest_logstart(nodeid):
            import os
            assert not ("lead-seed5" in nodeid and os.environ.get("PYTEST_XDIST_WORKER"))
        """
    )
    done = run(MIXED, "-n", "2")
    assert (done.exit != 0, set(done.gates.values())) == (True, {"incomplete"})


def test_a_missing_driver_is_one_error_however_many_workers(run):
    source = MIXED.replace(
        "    time.sleep(", "    raise SetupError('install a driver')\n    time.sleep("
    )
    done = run(f"from pytest_simgate.errors import SetupError\n{source}", "-n", "2")
    assert (done.exit, done.output.count("install a driver"), done.records) == (1, 1, [])
