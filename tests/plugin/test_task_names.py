import pytest

from pytest_simgate.results.run_folder import RunFolder
from pytest_simgate.results.verify import Verification

SUITE = """
from types import SimpleNamespace
exp = simgate.Experiment("e", range(3))

@exp.episodes
def test_episode(case, record):
    trace = {"states": [[case.seed]], "actions": [[0]]}
    task = ["pick", "", "push"][case.seed]
    record.episode(SimpleNamespace(metrics={"success": True}, trace=trace, task=task))
    assert task != "push"
"""


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_a_record_names_its_task_only_where_it_has_one(run, workers):
    done = run(SUITE, *workers)
    named, unnamed, errored = done.records
    assert (named["task"], named["metrics"]) == ("pick", {"success": True})
    assert list(named) == [*unnamed, "task"] and unnamed["trace_sha256"]
    assert (errored["task"], errored["status"], errored["metrics"]) == ("push", "error", {})
    assert Verification(RunFolder(done.folder)).problems == []
