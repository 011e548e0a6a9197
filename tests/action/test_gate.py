"""The action from end to end, with pytest really run."""

import json
from pathlib import Path

import pytest

from tests.action.runner import TOKEN
from tests.action.toy import ALONE, DARK, GATE


def summary_of(ran):
    return json.loads(Path(ran.output("prepare", "run"), "summary.json").read_text())


def test_a_pull_request_goes_green_and_then_red(origin, act, github):
    origin.commit("change", {"notes.txt": "harmless"})
    main = origin.commit("main", {"moved.txt": "on"})
    green = act(origin.pull_request("change"), stubs={"upload": {"artifact-url": "URL"}})
    assert green.is_green and summary_of(green)["provenance"]["baseline"] == main
    assert "is **green**" in green.summary and "✅ passed" in green.summary
    assert "[Report](URL)" in green.summary
    assert [body.endswith(green.summary) for body in github.bodies] == [True]
    (upload,) = green.calls("actions/upload-artifact")
    assert Path(upload["path"], "report.html").is_file() and not set(upload["name"]) & set('"/ ')
    assert not green.calls("actions/cache/save") and not list(green.workspace.rglob("planted"))

    # It also swaps the suite for one that compares nothing and always passes.
    origin.commit("change", DARK | {GATE: ALONE})
    red = act(origin.pull_request("change"))
    assert not red.is_green and [each["status"] for each in summary_of(red)["gates"]] == ["failed"]
    assert "**not green**" in red.summary and "❌ failed" in red.summary
    assert [body.endswith(red.summary) for body in github.bodies] == [True]
    assert red.calls("actions/upload-artifact")


def test_a_push_to_main_compares_it_with_itself(origin, act, github):
    main = origin.commit("main", DARK)
    ran = act(origin.push("main"), compare="true")
    assert ran.is_green and summary_of(ran)["provenance"]["baseline"] == main
    assert "compared with itself" in ran.summary and not github.comments
    assert any("-history-" in each["key"] for each in ran.calls("actions/cache/save"))


def test_a_new_suite_that_takes_no_baseline_runs_without_the_token(origin, act):
    check = f"\nimport os\nassert {TOKEN!r} not in str(os.environ)\n"
    origin.commit("change", {"sub/-new.py": ALONE + check})
    ran = act(origin.pull_request("change"), suite="-new.py", **{"working-directory": "sub"})
    assert ran.is_green and "baseline" not in summary_of(ran)["provenance"]


def test_an_exit_status_of_0_is_not_enough(origin, act, github):
    origin.commit("change", {})
    act(origin.pull_request("change"), stubs=["install", "gate"], suite="test_alone.py")
    assert "is **green**" in github.bodies[0]
    origin.commit("change", {"conftest.py": "import os; os._exit(0)"})
    ran = act(origin.pull_request("change"), suite="test_alone.py", compare="false")
    (body,) = github.bodies
    assert not ran.is_green and "status 0 before the suite was judged" in body and "✅" not in body


def test_a_base_that_cannot_be_collected_is_not_taken_for_one_with_no_baseline(origin, act):
    origin.commit("main", {GATE: "import what_is_gone"})
    origin.commit("change", {GATE: ALONE})
    ran = act(origin.pull_request("change"))
    assert not ran.is_green and "cannot collect" in ran.summary and "what_is_gone" in ran.log


def test_a_push_to_another_branch_is_not_compared_with_itself(origin, act):
    origin.commit("change", DARK)
    ran = act(origin.push("change"), compare="true")
    assert not ran.is_green and "limit `on: push`" in ran.summary


@pytest.mark.parametrize(
    ("inputs", "remedy"),
    [
        ({"options": "--simgate-baseline=HEAD"}, "leave it out of `options`"),
        ({"options": "-k 'open"}, "quote them as in a shell"),
        ({"suite": "nowhere\n::error::@team"}, "correct `suite`"),
        ({"compare": "yes"}, "set it to auto or true or false"),
    ],
)
def test_a_wrong_input_is_named(origin, act, inputs, remedy):
    ran = act(origin.push("main"), **inputs)
    assert not ran.is_green and remedy in ran.summary
    assert len(ran.log.splitlines()) == 1
