import sys

SUITE = """
exp = simgate.Experiment("e", range(30))
tried = set()

@exp.gate
def test_gate(results):
    assert results.sample("success").mean().at_least(0.8)

@exp.episodes
def test_episode(case, record):
    if case.seed == 7 and case not in tried:
        tried.add(case)
        {first_try}
    record(success=True)
"""


def test_a_shuffle_cannot_put_a_gate_before_its_cases(run, pytester):
    pytester.makeconftest(
        """
        import pytest, random

        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_collection_modifyitems(items):
            yield
            random.Random(0).shuffle(items)
        """
    )
    done = run(SUITE.format(first_try="pass"))
    assert (done.exit, len(done.records)) == (0, 30)


def test_a_rerun_neither_counts_twice_nor_hides_a_flaky_case(run):
    done = run(SUITE.format(first_try="1 / 0"), "--reruns", "2")
    assert (done.exit, done.gates) == (1, {"test_gate": "incomplete"})
    assert [r["status"] for r in done.records if r["seed"] == 7] == ["error"]


def test_a_time_out_is_an_error(run):
    done = run(SUITE.format(first_try="time.sleep(30)"), "--timeout", "1")
    assert (done.exit, done.records[7]["status"]) == (1, "error")


def test_the_debugger_opens_on_a_broken_case_and_the_run_stays_red(run, pytester):
    run(SUITE.format(first_try="1 / 0"), "--collect-only")
    done = pytester.run(sys.executable, "-m", "pytest", "--pdb", stdin=b"p case.seed\nc\nc\n")
    assert (done.ret, "(Pdb) 7" in done.stdout.str()) == (1, True)
    assert "1 gate incomplete" in done.stdout.str()
