import json

SUITE = """
import os, allure
import pytest_simgate as simgate

exp = simgate.Experiment("reach", seeds=range(6), arms=["a", "b"])
sound, rest = exp.stage("sound", arms=["a"]), exp.stage("rest", arms=["b"])

@allure.feature("reaching")
@exp.episodes
def test_episode(case, record):
    with allure.step("move"):
        if (case.arm, case.seed) == ("b", 5):
            os._exit(1)
        assert (case.arm, case.seed) != ("b", 4)
        record(success=case.seed > 1)

@sound.gate
def test_unsettled(results):
    assert results.sample("success", arm="a").mean().at_least(0.6)

@rest.gate
def test_unfed(results):
    assert results.sample("success", arm="b").all()

def test_plain():
    pass
"""


def test_alluredir_is_labelled_whole_and_survives_a_replaced_worker(tmp_path, run_pytest):
    (tmp_path / "test_reach.py").write_text(SUITE)
    alluredir = tmp_path / "allure"
    alluredir.mkdir()
    (alluredir / "stale.txt").touch()
    run_pytest(tmp_path, "-n", "1", "--alluredir=allure", "--clean-alluredir")
    found = [json.loads(path.read_bytes()) for path in alluredir.glob("*-result.json")]
    results = {result["historyId"].rpartition("::")[2]: result for result in found}
    assert len(found) == len(results) == 12 + 2 + 1
    assert not (alluredir / "stale.txt").exists()
    assert (alluredir / "categories.json").exists()

    missed = results["reach/a-seed0"]
    labels = {label["name"]: label["value"] for label in missed["labels"]}
    assert (missed["status"], missed["steps"][0]["name"]) == ("passed", "move")
    assert {"feature": "reaching", "arm": "a", "parentSuite": "reach"}.items() <= labels.items()
    assert {each["name"] for each in missed["parameters"]} == {"seed", "arm", "success"}
    assert [results[f"reach/b-seed{seed}"]["status"] for seed in (4, 5)] == ["broken"] * 2
    assert results["test_unfed"]["status"] == "broken"
    unsettled = results["test_unsettled"]
    assert unsettled["status"] == "unknown"
    assert [(alluredir / a["source"]).read_bytes()[:4] for a in unsettled["attachments"]] == [
        b"<svg"
    ] * 2
