"""Each way to be green without having been judged, beside its sound twin."""

import subprocess
import sys

import pytest

EPISODES = """
exp = simgate.Experiment("e", range(40), arms=["a", "b"])

@exp.episodes
def test_episode(case, record):
    record(success=case.seed % 4 > 0, fell=False)
"""
SOUND_GATE = """
@exp.gate
def test_sound(results):
    assert results.sample("fell", arm="a").none()
"""


@pytest.fixture
def in_ci(run, monkeypatch):
    monkeypatch.setenv("CI", "true")


def with_gate(body):
    lines = ['s = results.sample("success", arm="a")', *body.splitlines()]
    indented = "\n    ".join(lines)
    return (
        f"import numpy\n{EPISODES}{SOUND_GATE}\n@exp.gate\ndef test_gate(results):\n    {indented}"
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("assert s.all", "checks nothing until called"),
        ("assert s.mean().at_least(0)\nassert s.mean().at_least", "until called"),
        ("assert s.values.all", "can never fail"),
        ("assert (each > 5 for each in s.values)", "can never fail"),
        ("assert numpy.all(s.all() for _ in [1])", "can never fail"),
        ("assert len(s), s.mean().at_least(0.99)", "can never fail"),
        ("s.all().holds\nassert len(s)", "can never fail"),
        ("try:\n    assert s.all()\nexcept AssertionError:\n    pass", "asserted nothing"),
        ("for _ in []:\n    assert s.all()", "asserted nothing"),
        ("for _ in []: assert s.all()", "asserted nothing"),
        ("assert all(s.all() for n in range(5) if n > 9)", "asserted nothing"),
        ("assert all([s.all() for _ in []])", "asserted nothing"),
        ("print(s.mean().point)", "asserted nothing"),
        ("if len(s) < 100:\n    return\nassert s.all()", "asserted nothing"),
        ("if s.all().holds:\n    results.note('yes')", "asserted nothing"),
        ("assert s.mean().at_least(0.5)\ns.mean().at_least(0.99)", "never asserted"),
        ("assert s.mean(confidence=0.05).at_least(0.7)", "write confidence=0.95"),
    ],
)
def test_a_gate_that_could_not_have_failed_is_incomplete(run, body, message):
    done = run(with_gate(body))
    assert (done.exit, done.gates["test_gate"]) == (1, "incomplete")
    assert message in done.output


@pytest.mark.parametrize(
    "body",
    [
        "assert s.values.any()",
        "assert not s.all()",
        "assert s.mean().at_least(0.5) == True",
        "for _ in [1]: assert len(s)",
        "assert all(len(s) for _ in [1])",
        "assert all([len(s) for _ in [1]])",
        "assert all(\n    len(s)\n    for _ in [1]\n)",
        "numpy.testing.assert_equal(len(s), 40)",
        "if not s.values.any():\n    pytest.fail('never')",
        "if not s.values.any():\n    raise AssertionError",
        "for value in s.values:\n    if value > 1:\n        assert False",
        "assert s.all() | s.mean().at_least(0.5)",
        "assert any(c.holds for c in results.each_excludes([s.mean(), s.first(1).mean()], 0.3))",
    ],
)
def test_any_honest_way_to_assert_counts(run, in_ci, body):
    assert run(with_gate(body)).exit == 0


def test_an_experiment_must_be_read_by_a_gate_or_a_verdict(run):
    assert "nothing judged e" in (unjudged := run(EPISODES)).output
    blind = run(f"{EPISODES}\n@exp.gate\ndef test_gate():\n    assert True")
    verdict = f"{EPISODES}\n@exp.verdict\ndef test_verdict(results):\n    return "
    assert [unjudged.exit, blind.exit, run(verdict + "'fine'").exit] == [1, 1, 1]
    assert run(verdict + "f\"n{len(results.sample('fell', arm='a'))}\"").exit == 0
    assert run(EPISODES, "--simgate-no-require-gates").exit == 0


def test_a_later_experiment_may_be_the_one_that_reads_it(run, in_ci):
    later = """
later = simgate.Experiment("later", range(2), reads=[exp])

@later.episodes
def test_later(case, record):
    record(fell=False)

@later.gate
def test_both(results):
    assert results.sample("fell").none() & results.of(exp).sample("fell", arm="a").none()
"""
    assert run(EPISODES + later).exit == 0


def test_a_condition_must_answer(run):
    staged = EPISODES.replace(
        "@exp.ep", 'exp.stage("a", arms=["a"]); exp.stage("b", arms=["b"], when=WHEN)\n@exp.ep'
    )
    done = run(staged.replace("WHEN", "lambda results: None") + SOUND_GATE)
    assert (done.exit, "returned None" in done.output) == (1, True)
    assert run(staged.replace("WHEN", "lambda results: False") + SOUND_GATE).exit == 0


DESIGN = """
import pytest_simgate as simgate
first = simgate.Experiment("first", range(3))
second = simgate.Experiment("second", range(3), after=[first])
"""
TESTS = """
from design import {0}

@{0}.episodes
def test_{0}_episode(case, record):
    record(fell=False)

@{0}.gate
def test_{0}_gate(results):
    assert results.sample("fell").none()

@{0}.verdict
def test_{0}_verdict(results):
    return "fine"
"""
MORE = """
import pytest
{first_line}
import design as d

for each in [d.second]:
    late = each

@late.gate
def test_more(results):
    assert results.sample("fell").none()
"""


@pytest.fixture
def split(run, pytester):
    pytester.makepyfile(
        design=DESIGN, test_first=TESTS.format("first"), test_second=TESTS.format("second")
    )
    return lambda *arguments: run(None, *arguments)


def test_naming_one_file_keeps_the_gates_that_it_comes_after(split):
    done = split("test_second.py")
    assert (done.exit, done.summary["verdicts"]) == (1, {})
    assert "test_first.py::test_first_gate" in done.output
    assert split("test_first.py", "--simgate-require-gates").exit == split().exit == 0


@pytest.mark.parametrize(
    ("first_line", "arguments"),
    [
        ("pytest.importorskip('no_such_simulator')", []),
        ("", ["--ignore=test_more.py"]),
        ("", ["test_first.py", "test_second.py"]),
    ],
)
def test_a_gate_in_a_file_that_was_left_out_is_missed(split, pytester, first_line, arguments):
    pytester.makepyfile(test_more=MORE.format(first_line=first_line))
    done = split(*arguments)
    assert (done.exit, done.gates["test_more"]) == (1, "incomplete")


@pytest.mark.parametrize(
    "declaration",
    [
        "from design import safety\n@safety\ndef test_more(results): assert True",
        "from design import Checks\nclass TestStrict(Checks): pass",
    ],
)
def test_a_gate_is_missed_however_it_was_declared(split, pytester, declaration):
    helpers = """
def safety(function):
    return first.gate(function)

class Checks:
    @first.gate
    def test_inherited(self, results):
        assert results.sample("fell").none()
"""
    classes = "from design import Checks\nclass TestOne(Checks): pass\nclass TestTwo(Checks): pass"
    pytester.makepyfile(design=DESIGN + helpers, test_classes=classes, test_more=declaration)
    assert (split().exit, split("--ignore=test_more.py").exit) == (0, 1)
    assert split("test_first.py", "test_more.py", "test_classes.py::TestOne").exit == 1


def test_an_arm_that_nothing_read_is_named(run):
    assert "NOT JUDGED: no gate or verdict read e/b" in run(EPISODES + SOUND_GATE).output


def test_another_experiment_may_be_left_out_unless_registered_with_it(split, pytester, in_ci):
    own = DESIGN.replace('"first"', '"third"').partition("second")[0].replace("first =", "third =")
    own = own.replace("range(3)", "first.seeds, after=[first]")
    tests = TESTS.format("third").replace("from design import third", "")
    pytester.makepyfile(test_third=f"from design import first\n{own}{tests}")
    assert split("--ignore=test_third.py").exit == 0
    command = [sys.executable, "-m", "pytest_simgate.cli", "register", "."]
    subprocess.run(command, check=True)
    done = split("--ignore=test_third.py")
    assert (done.exit, "also has third" in done.output) == (1, True)
    assert split().exit == 0


def test_no_verdict_is_drawn_from_no_episodes(split, pytester):
    pytester.makepyfile(test_first=TESTS.format("first").replace(".none()", ".all()"))
    assert split().summary["verdicts"] == {"first": "fine"}


@pytest.mark.parametrize("workers", [(), ("-n", "1")])
def test_a_skipped_suite_is_not_hidden_by_a_unit_test(run, pytester, in_ci, workers):
    skip = "import pytest\npytest.importorskip('no_such_simulator')\n"
    pytester.makepyfile(test_unit="def test_it(): pass", test_other=f"{skip}def test_it(): pass")
    if not workers:
        assert run(None).exit == 0
    done = run(skip + EPISODES + SOUND_GATE, *workers)
    assert (done.exit, "test_suite.py was skipped" in done.output) == (1, True)


PAUSING = """
exp = simgate.Experiment("e", range(3), arms=["a", "b"])
a = exp.stage("a", arms=["a"])
b = exp.stage("b", arms=["b"], after=[a])

@exp.episodes
def test_episode(case, record):
    record(rate=1)

@a.gate
@b.gate
def test_band(results):
    if results.sample("rate", arm=results.cells[0][0]).values.all():
        results.pause("too easy")
"""


def test_one_reason_lets_one_gate_go_on(run):
    done = run(PAUSING, "--simgate-reason=test_band=known")
    assert done.gates == {"test_band[e-a]": "passed", "test_band[e-b]": "failed"}
    assert "--simgate-reason 'test_band[e-b]=why" in done.output
    both = ["--simgate-reason=test_band=known", "--simgate-reason=test_band[e-b]=x=1 here too"]
    assert run(None, *both).exit == 0
