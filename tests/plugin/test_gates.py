import subprocess

import pytest

GRIP = """
exp = simgate.Experiment("grip", range(60), arms=["old", "new"], tiers=["dry", "wet"])

@exp.episodes
def test_episode(case, record):
    luck = random.Random(case.seed).random()
    rate = 0.3 if (case.arm, case.tier) == ("new", "wet") else 0.8
    record(success=luck < rate, progress_cm=10 * luck)
    record.trace([[luck], [rate]], [[0.0]])

def effect(results, tier):
    new, old = (results.sample("success", arm=arm, tier=tier) for arm in ("new", "old"))
    return new.difference(old)

@exp.gate
def test_dry(results):
    assert effect(results, "dry").at_least(-0.1)

@exp.verdict
def test_verdict(results):
    return "fine"
"""


def with_gate(body):
    return f"{GRIP}\n@exp.gate\ndef test_gate(results):\n    {body}\n"


def test_a_green_run_leaves_a_whole_run_folder(run):
    done = run(GRIP)
    assert done.exit == 0
    assert done.gates == {"test_dry": "passed"}
    summary = done.summary
    assert (summary["format"], summary["exploratory"]) == (1, False)
    assert summary["verdicts"] == {"grip": "fine"}
    (estimate,) = summary["gates"][0]["estimates"]
    assert (estimate["point"], estimate["n"], estimate["p_value"]) == (0, 60, 1)
    assert {"commit", "versions", "cpu", "graphics_driver"} <= set(summary["provenance"])
    assert len(done.records) == len(list(done.folder.glob("traces/grip/*.npz"))) == 240
    subprocess.run(["sha256sum", "--quiet", "-c", "MANIFEST.sha256"], cwd=done.folder, check=True)
    assert "Verdict of grip: fine" in done.output


def test_a_red_gate_says_what_it_measured_and_its_rerun_command_works(run):
    done = run(with_gate('assert effect(results, "wet").at_least(-0.1)'))
    assert (done.exit, done.gates["test_gate"]) == (1, "failed")
    assert "n=60; at least -0.1: fails" in done.output
    assert "seeds that contributed most" in done.output
    nodeid = done.output.partition("pytest '")[2].partition("'")[0]
    again = run(None, nodeid)
    assert (again.exit, "NOTHING WAS JUDGED" in again.output) == (0, True)
    assert run(None, nodeid, "--simgate-require-gates").exit == 1
    assert [(r["arm"], r["metrics"]["success"]) for r in again.records] == [("new", False)]


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ('assert effect(results, "dry").at_least(-0.01)', "inconclusive", "might settle"),
        ('assert not effect(results, "dry").excludes(0)', "inconclusive", "do not settle"),
        (
            'try: assert effect(results, "dry").excludes(0)\n    except Exception: pass',
            "inconclusive",
            "do not settle",
        ),
        ('assert effect(results, "dry") > -1', "incomplete", ".at_least(x)"),
        ('assert effect(results, "dry") != 5', "incomplete", ".at_least(x)"),
        ('effect(results, "wet").at_least(0)', "incomplete", "never asserted"),
        ('return effect(results, "wet").at_least(0)', "incomplete", "use `assert`"),
        ('results.sample("sucess", arm="old", tier="dry")', "incomplete", "progress_cm, success"),
        ('results.sample("success", arm="odl", tier="dry")', "incomplete", "arms: old, new"),
        ('results.sample("success", arm="old")', "incomplete", "tiers: dry, wet"),
        ('pytest.skip("later")', "incomplete", "later"),
        ('pytest.xfail("known")', "incomplete", "known"),
        ('pytest.exit("bye", returncode=0)', "incomplete", "still to go"),
    ],
)
def test_a_gate_without_a_clear_yes_is_never_green(run, body, status, message):
    done = run(with_gate(body))
    assert (done.exit, done.gates["test_gate"]) == (1, status)
    assert message in done.output


ONE_BAD_CASE = """
exp = simgate.Experiment("e", range(4))

@pytest.fixture
def rig(case):
    assert not (case.seed == 2 and {when!r} == "setup")
    yield
    assert not (case.seed == 2 and {when!r} == "teardown")

@exp.episodes
def test_episode(case, record, rig):
    if case.seed == 2:
        {line}
    record(success=True)

@exp.gate
def test_gate():
    pass

@exp.verdict
def test_verdict():
    return "claim"
"""


@pytest.mark.parametrize(
    ("when", "line"),
    [
        ("setup", "pass"),
        ("teardown", "pass"),
        ("call", "1 / 0"),
        ("call", "pytest.skip()"),
        ("call", "return"),
        ("call", "record(x=float('nan'))"),
        ("call", "record(x='text')"),
        ("call", "record(success=False)"),
        ("call", "record.trace([[float('inf')]], [])"),
        ("call", "record.trace([[0]], [[float('nan')]])"),
        ("call", "import numpy; record(x=numpy.ma.masked_all(3).mean())"),
        ("call", "with pytest.raises(Exception): record(x=float('inf'))"),
    ],
)
def test_a_broken_case_is_an_error_and_leaves_gates_incomplete(run, when, line):
    done = run(ONE_BAD_CASE.format(when=when, line=line))
    assert (done.exit, done.gates, done.summary["verdicts"]) == (1, {"test_gate": "incomplete"}, {})
    assert [record["status"] for record in done.records] == ["ok", "ok", "error", "ok"]
    assert done.records[2]["metrics"] == {}


def test_needed_cases_come_from_the_design_not_the_selection(run):
    done = run(GRIP, "-k", "not seed7")
    assert (done.exit, done.gates) == (1, {"test_dry": "incomplete"})


@pytest.mark.parametrize("selection", [["-k", "episode"], ["test_suite.py::test_episode"]])
def test_deselecting_a_gate_fails_unless_that_is_asked_for(run, selection):
    done = run(GRIP, *selection)
    assert (done.exit, done.gates) == (1, {"test_dry": "incomplete"})
    allowed = run(None, *selection, "--simgate-no-require-gates")
    assert (allowed.exit, "NOTHING WAS JUDGED" in allowed.output) == (0, True)


def test_last_failed_cannot_turn_a_run_green(run, monkeypatch):
    source = f"{GRIP}\ndef test_plain():\n    assert os.environ.get('MENDED')\n"
    assert run(source).exit == 1
    monkeypatch.setenv("MENDED", "1")
    assert run(None, "--lf", "--simgate-require-gates").exit == 1


def test_other_seeds_are_exploratory_and_issue_no_verdict(run):
    done = run(GRIP, "--simgate-seeds", "100-159,500")
    assert (done.exit, done.summary["exploratory"], done.summary["verdicts"]) == (0, True, {})
    assert {record["seed"] for record in done.records} == {*range(100, 160), 500}
    assert "EXPLORATORY" in done.output
    assert run(None, "--simgate-seeds", "100-159", "--simgate-require-gates").exit == 1


def test_an_earlier_run_is_never_overwritten(run):
    first = run(GRIP)
    before = first.summary
    second = run(None, folder=first.folder)
    assert (second.exit, first.summary) == (4, before)
    assert "never overwrites" in second.output


@pytest.mark.parametrize(
    ("extra", "arguments", "message"),
    [
        ("@exp.gate\ndef check(): pass", [], "name it test_check"),
        ("@exp.gate\ndef test_dry(): pass", [], "two functions are named test_dry"),
        ("@exp.episodes\ndef test_more(case, record): pass", [], "two episodes functions"),
        (
            'exp.stage("a", arms=["old"], after=["b"]); exp.stage("b", arms=["new"], after=["a"])',
            [],
            "cycle",
        ),
        ('exp.stage("a", after=["z"])', [], "valid stages: a"),
        ("exp.budget_episodes = 10", [], "240 episodes, over its budget of 10"),
        ("", ["--simgate-seeds=9-0"], "like 0-9"),
        ("", ["--simgate-policy=P=m:f"], "unknown policy name 'P'"),
        ("", ["--simgate-resume"], "not a run folder"),
    ],
)
def test_an_impossible_design_stops_before_any_episode(run, extra, arguments, message):
    done = run(f"{GRIP}\n{extra}", *arguments)
    assert done.exit in (2, 4)
    assert message in done.output
    assert not done.folder.exists()


def test_a_python_that_drops_asserts_is_refused(run, monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    done = run(GRIP, apart=True)
    assert (done.exit, "unset PYTHONOPTIMIZE" in done.output) == (4, True)


def test_collecting_writes_nothing(run):
    done = run(GRIP, "--collect-only")
    assert (done.exit, done.folder.exists()) == (0, False)


def test_a_run_without_experiments_is_left_alone(pytester):
    pytester.makepyfile(
        """
        import sys, pytest
        def test_plain(request):
            assert not {"numpy", "statsmodels", "torch", "pytest_simgate.design"} & set(sys.modules)
            with pytest.raises(pytest.FixtureLookupError):
                request.getfixturevalue("results")
        """
    )
    assert pytester.runpytest_subprocess().ret == 0
    assert not (pytester.path / "reports").exists()
