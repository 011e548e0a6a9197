import pytest

STAGED = """
exp = simgate.Experiment("e", range(30), arms=["pilot", "main", "extra"])
pilot = exp.stage("pilot", arms=["pilot"], first_seeds=25)
main = exp.stage("bulk", arms=["main"], after=[pilot])
extra = exp.stage("extra", arms=["extra"], after=[main], when=lambda results: {when})

@exp.episodes
def test_episode(case, record):
    record(success=case.seed % 2 == 0)

@pilot.gate
def test_pilot(results):
    {pilot}

@extra.gate
def test_extra(results):
    assert len(results.sample("success", arm="extra")) == 30

@exp.verdict
def test_verdict(results):
    if results.failed(test_pilot):
        return "broken"
    return "long" if results.ran(extra) else "short"
"""
READS = 'assert len(results.sample("success", arm="pilot")) == 25'
UNSURE = 'results.sample("success", arm="main").mean().at_least(0.5)'


@pytest.mark.parametrize(
    ("pilot", "when", "exit", "gates", "episodes", "verdicts"),
    [
        (READS, "True", 0, ["passed", "passed"], 85, {"e": "long"}),
        (READS, "False", 0, ["passed", "skipped"], 55, {"e": "short"}),
        ("assert False", "True", 1, ["failed", "incomplete"], 25, {"e": "broken"}),
        ("results.sample('success', arm='main')", "True", 1, ["incomplete"] * 2, 25, {}),
        (READS, UNSURE, 1, ["passed", "incomplete"], 55, {}),
        (READS, "1 / 0", 1, ["passed", "incomplete"], 55, {}),
    ],
)
def test_stages_wait_stop_and_skip(run, pilot, when, exit, gates, episodes, verdicts):
    done = run(STAGED.format(pilot=pilot, when=when))
    assert (done.exit, list(done.gates.values())) == (exit, gates)
    assert (len(done.records), done.summary["verdicts"]) == (episodes, verdicts)


def test_a_deselected_gate_does_not_clear_the_stages_behind_it(run):
    done = run(STAGED.format(pilot="assert False", when="True"), "-k", "not test_pilot")
    assert (done.exit, done.gates["test_extra"], done.summary["verdicts"]) == (1, "incomplete", {})


def test_a_pause_holds_the_run_until_a_reason_is_recorded(run):
    paused = run(STAGED.format(pilot="results.pause('too easy')", when="True"))
    assert (paused.exit, len(paused.records)) == (1, 25)
    reason = "--simgate-reason=test_pilot=expected on this rig"
    resumed = run(None, "--simgate-resume", reason, folder=paused.folder)
    assert (resumed.exit, len(resumed.records)) == (0, 85)
    assert "expected on this rig" in resumed.summary["gates"][0]["notes"][0]


SEQUENTIAL = """
exp = simgate.Experiment("s", range({cap}), arms=["a", "b"], sequential=simgate.Sequential())

@exp.episodes
def test_episode(case, record):
    record(success=case.arm == "a" or ({lose_every} >= 1 and case.seed % {lose_every} != 1))

@exp.gate
@pytest.mark.parametrize("margin", [0.1])
def test_gate(results, margin):
    a, b = (results.sample("success", arm=arm) for arm in "ab")
    assert b.difference(a).at_least(-margin)
"""


@pytest.mark.parametrize(
    ("cap", "lose_every", "status", "seeds"),
    [(400, 1, "passed", 60), (400, 0.5, "failed", 20), (20, 1, "inconclusive", 20)],
)
def test_a_sequential_experiment_stops_once_decided(run, cap, lose_every, status, seeds):
    done = run(SEQUENTIAL.format(cap=cap, lose_every=lose_every))
    assert (done.exit == 0, done.gates["test_gate[0.1]"]) == (status == "passed", status)
    assert len(done.records) == 2 * seeds
    cell = done.summary["cells"][0]
    assert (cell["not_needed"], cell["missing"]) == (cap - seeds, 0)


def test_a_loss_that_is_shown_and_cannot_meet_the_margin_fails(run):
    source = SEQUENTIAL.format(cap=400, lose_every=10)
    done = run(source)
    assert (done.exit, done.gates["test_gate[0.1]"]) == (1, "failed")
    assert len(done.records) < 800 and "for the worse is shown" in done.output
    # It is not shown to exceed the margin, so that must not pass either.
    assert run(source.replace("assert b", "assert not b")).exit == 1


@pytest.mark.parametrize(
    "check",
    [
        'results.sample("fell", arm="b").none()',
        'results.sample("fell", arm="b").identical_to(results.sample("fell", arm="a"))',
        'not results.sample("fell", arm="b").values.any()',
        'not any(results.metrics(s, arm="b")["fell"] for s in exp.seeds)',
    ],
)
def test_an_early_stop_never_cuts_an_exact_gate_short(run, check):
    source = SEQUENTIAL.format(cap=120, lose_every=1).replace(
        "    record(", '    record(fell=case == ("s", LAST, "b", "default"))\n    record('
    )
    source += f"\n@exp.gate\ndef test_exact(results):\n    assert {check}\nLAST = "
    assert run(source + "exp.design().seeds[-1]").gates["test_exact"] == "failed"
    sound = run(source + "None")
    assert (sound.exit, len(sound.records)) == (0, 240)


@pytest.mark.parametrize(("bounds", "stops_early"), [("{'cm': (0, 10)}", True), ("{}", False)])
def test_a_float_passes_early_only_within_declared_bounds(run, bounds, stops_early):
    source = SEQUENTIAL.format(cap=100, lose_every=1).replace("-margin", "-2")
    source = source.replace("Sequential()", f"Sequential(), bounds={bounds}")
    source = source.replace('"success"', '"cm"').replace(
        "record(", "record(cm=9 + case.seed / 99, "
    )
    done = run(source)
    assert (done.exit, len(done.records) < 200) == (0, stops_early)
    assert ("outside its bounds" in run(source.replace("cm=9", "cm=9.5")).output) == stops_early


def test_a_look_is_wider_than_a_fixed_design_on_the_same_seeds(run):
    source = SEQUENTIAL.format(cap=400, lose_every=1)
    fixed = source.replace("400", "60").replace(", sequential=simgate.Sequential()", "")
    lows = [run(each).summary["gates"][0]["estimates"][0]["low"] for each in (source, fixed)]
    assert lows[0] < lows[1] - 0.02


def test_a_gate_that_checks_no_interval_gets_every_seed(run):
    source = SEQUENTIAL.format(cap=50, lose_every=1).replace(".at_least(-margin)", ".point == 0")
    assert len(run(source).records) == 100
