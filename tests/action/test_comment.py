import pytest

NO_RUN = ["install", "gate"]


@pytest.fixture
def pull(origin):
    origin.commit("change", {})
    return origin.pull_request("change")


def test_each_suite_edits_only_its_own_comment(act, github, pull):
    act(pull, stubs=NO_RUN)
    (green,), github.comments = github.bodies, []
    for _ in range(130):
        github.add("someone", green)
    github.add("github-actions[bot]", f"Another workflow quotes it: {green}")
    github.add("github-actions[bot]", green)
    act(pull, stubs=NO_RUN, suite="test_alone.py")
    before = github.bodies

    ran = act(pull, stubs=[], install="false | cat")
    assert not ran.is_green and "`install` commands failed" in github.bodies[131]
    assert len(github.bodies) == len(before) == 133
    assert [index for index in range(133) if github.bodies[index] != before[index]] == [131]
    assert "no result yet" in github.edits[0]  # all that a lost runner would have left


@pytest.mark.parametrize(("refusal", "words"), [(403, "::notice"), (502, "::warning")])
def test_a_refused_comment_neither_fails_a_green_run_nor_hides_a_red(
    act, github, pull, refusal, words
):
    github.refusal = refusal
    green, red = act(pull, stubs=NO_RUN), act(pull, suite="nowhere")
    assert (green.is_green, red.is_green, github.comments) == (True, False, [])
    assert words in green.log and "::error" not in green.log
    assert "is **green**" in green.summary and "**not green**" in red.summary


def test_a_run_of_an_older_commit_leaves_the_comment_alone(act, github, pull):
    act(pull, stubs=[], install="false")
    assert act(pull, stubs=NO_RUN, head="0" * 40).is_green
    assert "**not green**" in github.bodies[0] and not github.edits


def test_comments_can_be_turned_off(act, github, pull):
    assert act(pull, stubs=NO_RUN, comment="false").is_green and not github.comments
