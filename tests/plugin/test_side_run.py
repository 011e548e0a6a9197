"""A side run measures all that a suite would, and decides nothing."""

import pytest

from pytest_simgate.plugin.side_run import side_run

SUITE = """
exp = simgate.Experiment("e", range(30), arms=["a", "b"])
first = exp.stage("first", arms=["a"])
late = exp.stage("late", arms=["b"], after=[first], when=lambda results: False)

@exp.episodes
def test_episode(case, record):
    record(success=case.seed % 2 > 0)

@first.gate
def test_gate(results):
    sample = results.sample("success", arm="a")
    assert sample.all()
    assert sample.mean().at_least(0.5) & sample.none()
    assert sample.first(4).mean().at_least(0.99)
"""
AS_A_SIDE_RUN = ("-p", "pytest_simgate.plugin.side_run")


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_it_passes_every_check_and_condition_and_is_never_green(run, pytester, workers):
    assert run(SUITE).gates == {"test_gate": "failed"}
    with side_run(pytester.path, ["--simgate-seeds=0-9", workers]) as folder:
        summary = folder.summary()
        assert not (folder.path / "report.html").exists()
    (gate,) = summary.gates
    assert [each.checks[0].outcome for each in gate.estimates] == ["inconclusive", "fails"]
    assert [cell.ok for cell in summary.cells] == [10, 10]
    assert summary.problems == ["a side run can never stand in for a real one"]


def test_it_cannot_be_had_on_the_declared_seeds(run, tmp_path, monkeypatch):
    asked_for = run(SUITE, *AS_A_SIDE_RUN, apart=True)
    (tmp_path / "cases.json").write_text("[]")
    monkeypatch.setenv("SIMGATE_SIDE_RUN_CASES", str(tmp_path / "cases.json"))
    for done in (asked_for, run(SUITE, *AS_A_SIDE_RUN, apart=True)):
        assert (done.exit, "can never stand in" in done.output) == (4, True)
