"""Which commit is the base, from a clone that holds only the one to test."""

from base64 import b64encode
from dataclasses import replace

import pytest

from tests.action.runner import TOKEN, git
from tests.action.toy import DARK, LAMP

NO_RUN = ["install", "gate"]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_merge_group_is_compared_with_main_and_not_with_the_entry_ahead(origin, act, method):
    origin.commit("ahead", DARK)
    origin.commit("behind", {"one.txt": "1"})
    origin.commit("behind", {"two.txt": "2"})
    main = origin.commit("main", {"moved.txt": "on"})
    ran = act(origin.merge_group(["ahead", "behind"], method), stubs=NO_RUN)
    assert ran.is_green and ran.output("prepare", "base") == main
    assert git(ran.workspace, "show", f"{main}:lamp.py") == LAMP.strip()
    assert not ran.calls("actions/cache/save")


def test_a_merge_group_that_has_merged_is_not_compared_with_itself(origin, act):
    origin.commit("change", DARK)
    event = origin.merge_group(["change"], "squash")
    git(origin.path, "branch", "-f", "main", event.sha)
    ran = act(event, stubs=NO_RUN)
    assert not ran.is_green and "has moved" in ran.summary


@pytest.mark.parametrize("checkout", ["head", "head that merged main", "main"])
def test_only_the_pull_requests_merge_commit_will_do(origin, act, checkout):
    origin.commit("change", DARK)
    origin.commit("main", {"moved.txt": "on"})
    origin.commit("change", {"notes.txt": "so that the first parent is dark too"})
    if checkout == "head that merged main":
        git(origin.path, "merge", "-q", "-m", "Catch up", "main")
    sha = origin.sha("main" if checkout == "main" else "change")
    ran = act(origin.pull_request("change"), checkout=sha, stubs=NO_RUN)
    assert not ran.is_green and "leave `ref` out" in ran.summary


def test_a_push_must_check_out_what_was_pushed(origin, act):
    ran = act(origin.push("main"), checkout=origin.sha("main~"), stubs=NO_RUN)
    assert not ran.is_green and "leave `ref` out" in ran.summary


@pytest.mark.parametrize(
    ("name", "words"), [("pull_request_target", "your secrets"), ("issue_comment", "no change")]
)
def test_an_event_that_checks_out_main_for_a_pull_request_is_refused(origin, act, name, words):
    ran = act(replace(origin.push("main"), name=name), install="touch ran", stubs=["gate"])
    assert not ran.is_green and words in ran.summary and not (ran.workspace / "ran").exists()


def test_the_base_is_fetched_with_the_jobs_token_alone(origin, act, github):
    origin.commit("change", {})
    server = f"http://127.0.0.1:{github.server_port}"
    variables = {
        "GITHUB_SERVER_URL": server,
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": f"url.{server}/team/robot.insteadOf",
        "GIT_CONFIG_VALUE_0": origin.path.as_uri(),
        "GIT_CONFIG_KEY_1": f"http.{server}/.extraheader",
        "GIT_CONFIG_VALUE_1": "AUTHORIZATION: basic left-by-the-checkout",
    }
    ran = act(origin.pull_request("change"), stubs=NO_RUN, variables=variables, comment="false")
    assert github.logins == [f"basic {b64encode(f'x-access-token:{TOKEN}'.encode()).decode()}"]
    assert not ran.is_green and "`contents: read`" in ran.summary  # the mock serves no git
