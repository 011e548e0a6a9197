import json
import subprocess
import sys

import pytest

SUITE = '''
from limits import BOUND
exp = simgate.Experiment("e", range(int(os.environ.get("SEEDS", 30))))

@exp.episodes
def test_episode(case, record):
    record(success=True)

@exp.gate
def test_gate(results):
    """Most episodes succeed."""
    assert results.sample("success").mean().at_least(BOUND - 0.1)
'''


@pytest.fixture
def registered(run, pytester):
    pytester.makepyfile(limits="BOUND = 0.9")
    assert "UNREGISTERED" in run(SUITE).output
    assert register(pytester) == 0
    return pytester.path / "registration.json"


def register(pytester, *arguments):
    command = [sys.executable, "-m", "pytest_simgate.cli", "register", pytester.path, *arguments]
    return subprocess.run(command).returncode


def test_only_a_change_of_meaning_stops_the_run(run, pytester, registered, monkeypatch):
    reworded = SUITE.replace('"e", ', "'e',  # a comment\n    ").replace("Most", "Nearly all")
    done = run(reworded)
    assert (done.exit, "UNREGISTERED" in done.output) == (0, False)

    def refusal(source):
        done = run(source)
        assert (done.exit, done.folder.exists()) == (4, False)
        return done.output

    assert "at_least(BOUND - 0.2)" in refusal(SUITE.replace("0.1", "0.2"))
    assert "- def test_gate(results):" in refusal(SUITE.partition("@exp.gate")[0])
    monkeypatch.setenv("SEEDS", "31")
    assert "e seeds: was 0-29, is 0-30" in refusal(SUITE)
    monkeypatch.delenv("SEEDS")
    pytester.makepyfile(limits="BOUND = 0.25")
    assert "e BOUND: was 0.9, is 0.25" in (said := refusal(SUITE))
    assert "limits.py: - BOUND = 0.9" in said

    assert register(pytester) == 2
    assert register(pytester, "--amend", "the bound was a typo") == 0
    amended = run(None)
    assert (amended.exit, "the bound was a typo" in amended.output) == (0, True)


def test_an_edited_or_foreign_registration_is_refused(run, registered):
    text = registered.read_text()
    registered.write_text(text.replace("0.1", "0.2"))
    assert "edited by hand" in run(SUITE.replace("0.1", "0.2")).output
    registered.write_text(json.dumps({**json.loads(text), "format": 2}))
    assert "has format 2 and this release reads format 1" in run(SUITE).output


OUTSIDE = {
    "lab/rules.py": '''
from dataclasses import dataclass
from lab import numbers

@dataclass
class Band:
    low: float
    def holds(self, estimate):
        return estimate.at_least(self.low)

BAND = Band(0.51)

def judge(sample, confidence=0.95):
    """Is it good?"""
    from lab.late import floor
    return BAND.holds(sample.mean(confidence=confidence)) & sample.mean().at_least(floor())

def bound():
    return numbers.bound

def act():
    return 7 > 0
''',
    "lab/numbers.py": "bound = 0.52\nunused = 0.53",
    "lab/late.py": "def floor():\n    return 0.54",
    "conftest.py": "import pytest\n@pytest.fixture\ndef margin():\n    return 0.55",
    "pytest.ini": "[pytest]\npythonpath = .",
    "suite/test_it.py": """
import pytest_simgate as simgate
from lab import rules
exp = simgate.Experiment("e", range(30))

@exp.episodes
def test_episode(case, record):
    record(success=rules.act())

@exp.gate
def test_gate(results, margin):
    sample = results.sample("success")
    assert rules.judge(sample) & sample.mean().at_least(max(margin, rules.bound()))
""",
}


INDIRECT = {
    "limits.py": "LOW = 0.61\nclass Base:\n    base = 0.62\n"
    "class Policy:\n    name = 'p'\n    gain = 7",
    "whole.py": "anything = 0.63\nPLACE = __file__",
    "limits.json": "0.64",
    "pytest.ini": "[pytest]\npythonpath = .",
    "conftest.py": """
import pytest
def pytest_addoption(parser):
    parser.addoption("--low", default=0.65)
def pytest_generate_tests(metafunc):
    if "bound" in metafunc.fixturenames:
        metafunc.parametrize("bound", [0.66], ids=["only"])
@pytest.fixture
def late():
    return 0.67
""",
    "suite/test_it.py": """
import json, limits, whole, pytest_simgate as simgate
from whole import PLACE
exp = simgate.Experiment("e", range(30))

class TestIt(limits.Base):
    low = limits.LOW

    @exp.episodes
    def test_episode(self, case, record):
        record(success=limits.Policy.gain > 0)

    @exp.gate
    def test_gate(self, results, request, bound):
        results.note(limits.Policy.name)
        lows = [self.low, self.base, getattr(whole, "anything"), json.load(open("limits.json"))]
        lows += [request.config.getoption("--low"), bound, request.getfixturevalue("late")]
        assert results.sample("success").mean().at_least(max(lows))
""",
}


def test_a_threshold_is_frozen_however_it_reaches_its_gate(run, pytester, monkeypatch):
    def checkout(old="", new=""):
        """Each in a folder of its own, as registering and running often are."""
        monkeypatch.chdir(root := pytester.mkdir(f"checkout{old}"))
        for name, text in (INDIRECT | registration).items():
            (path := root / name).parent.mkdir(exist_ok=True)
            path.write_text(text if name in registration else text.replace(old, new))
        return root

    registration = {}
    root = checkout()
    subprocess.run([sys.executable, "-m", "pytest_simgate.cli", "register", "suite"], check=True)
    registration["suite/registration.json"] = (root / "suite/registration.json").read_text()
    for old in ("0.61", "0.62", "0.63", "0.64", "0.65", "0.66", "0.67"):
        checkout(old, "0.1")
        assert (run(None, "suite").exit, old) == (4, old)
    (checkout("gain = 7", "gain = 8") / "suite/run.log").touch()
    assert run(None, "suite").exit == 0


def test_what_judges_is_frozen_wherever_it_lives_and_what_is_judged_is_not(run, pytester):
    def write(old="", new=""):
        for name, text in OUTSIDE.items():
            (path := pytester.path / name).parent.mkdir(exist_ok=True)
            path.write_text(text.replace(old, new))

    write()
    subprocess.run([sys.executable, "-m", "pytest_simgate.cli", "register", "suite"], check=True)
    for old in ("0.51", "0.52", "0.54", "0.55", "0.95"):
        write(old, f"{old}1")
        done = run(None, "suite")
        assert (done.exit, f"{old}1" in done.output) == (4, True)
    write("(self.low)", "(self.low / 10)")
    assert run(None, "suite").exit == 4
    for old, new in (("0.53", "0.1"), ("7 > 0", "777 > 0"), ("Is it good?", "Reworded")):
        write(old, new)
        assert run(None, "suite").exit == 0
