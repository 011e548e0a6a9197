"""Counts, codes and units, as they are kept beside a real robot."""

import pytest

ARMS = "--arms old,new"


def lines(text):
    return text.replace(" | ", "\n")


@pytest.mark.parametrize(
    "text",
    [
        "policy,task,trials,successes | old,a,10,1 | old,b,20,1 | new,a,10,0 | new,b,20,1",
        "Trials of May | | Model;No. of trials;# Successes | OLD;30;2 | ;; | New;30,0;1",
        "policy,n,success | old,30,2 | new,30,1",
        "policy,successes,failures | old,2,28 | new,1,29",
        "policy,Successes (out of 30) | old,2 | new,1",
        "policy,result | old,2/30 | new,1 of 30 (3.3%)",
        "policy,episodes,success_rate | old,30,0.067 | new,30,0.033",
        "policy,rollouts,Success (%) | old,30,6.7 | new,30,3.3",
        "policy,trials,success | old,30,7% | new,30,3%",
        "policy,seed,trials,successes | old,0,15,1 | old,1,15,1 | new,0,15,0 | new,1,15,1",
        "task,trials,old,new | a,10,2,1 | b,20,0,0 | Total,30,2,1",
        "task,old_trials,old_successes,new_trials,new_successes | a,30,2,30,1",
        "task,old,new | a,1/10,0/10 | b,1/20,1/20",
        "policy,a,b,Total | old,1/10,1/20,2/30 | new,0/10,1/20,1/30",
        "policy,task,n,successes | old,a,30,2 | old,All,30,2 | new,a,30,1 | new,All,30,1",
    ],
)
def test_counts(compare, scores, text):
    assert scores(lines(text), options=ARMS) == "2/30 1/30"
    assert compare(lines(text), options=ARMS)[1]["paired"] is False


@pytest.mark.parametrize("options", ["--metric successes", "--pair-by task"])
def test_counts_are_counts_whatever_is_named(scores, options):
    sides = "task,trials,successes\na,10,1\nb,20,1", "task,success\na,1\nb,0\nb,0"
    candidate = sides[1].replace("success", "successes")
    assert scores(sides[0], candidate, options=options) == "2/30 1/3"


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("policy,trials,successes | old,10,11 | new,10,1", "", "11 successes in 10 trials"),
        ("policy,trials,successes | old,0,0 | new,10,1", "", "in 0 trials"),
        ("policy,trials,successes | old,1.000,2 | new,10,1", "", "plain digits"),
        ("policy,trials,successes | old,10, | new,10,1", "", "line 2: successes is ''"),
        ("policy,trials,successes,failures | old,10,2,5 | new,10,5,5", "", "add up to 7"),
        ("policy,trials,success_rate | old,10,0.55 | new,10,0.5", "", "no number of successes"),
        ("policy,trials,success | old,10,1 | new,10,0", "", "one episode or a count"),
        ("policy,successes | old,33 | new,51", "", "add a trials column"),
        ("policy,success | old,3/4 | old,yes | new,1/4", "", "not a count such as 7/10"),
        ("policy,task,result | old,Total,9/9 | old,a,1/4 | new,a,1/4", "", "like a total"),
        ("policy,trials,successes | old,9999999999,2 | new,10,5", "", "over 2,000,000 trials"),
        ("old,new | 3/4,1/4", "--pair-by position", "which trials go together"),
    ],
)
def test_counts_that_cannot_be_trusted(refusal, text, options, cause):
    assert cause in refusal(lines(text), options=f"{ARMS} {options}")


@pytest.mark.parametrize(
    "text",
    [
        "seed,attempts,success | 0,3,1 | 1,5,0",
        "attempts,success | 3,yes | 5,no",
        "episodes,successes | 0,1 | 1,0",
        "trial,Success (1/0) | # 1,1 | # 2,0",
        "seed,success,time | ,,s | 0,1,4.5 | 1,0,6",
        "seed,success,force | [-],[0/1],[N] | 0,1,4.5 | 1,0,6",
        "seed,success | ,- | 0,1 | 1,0",
    ],
)
def test_episodes_that_look_like_something_else(scores, text):
    assert scores(lines(text), lines(text)) == "1/2 1/2"


class TestCodes:
    TEXT = lines("model,code | old,S | old,D | old,M | new,s | new,S2 | new,D")

    def test_they_are_listed_until_success_is_named(self, refusal):
        assert "(S, D, M), name the good ones with --success" in refusal(
            self.TEXT, options=f"{ARMS} --metric code"
        )

    def test_the_rest_are_reported_as_failures(self, compare, scores):
        options = f"{ARMS} --metric code --success S,S2"
        assert scores(self.TEXT, options=options) == "1/3 2/3"
        assert (
            "Counted as failures: D (2), M (1)." in compare(self.TEXT, options=options)[1]["notes"]
        )

    def test_a_mistyped_code_does_not_tie_both_at_zero(self, refusal):
        assert "never OK" in refusal(self.TEXT, options=f"{ARMS} --metric code --success OK")

    @pytest.mark.parametrize("blank", ["", "n/a", "?"])
    def test_no_result_is_no_failure(self, refusal, blank):
        text = self.TEXT.replace("old,M", f"old,{blank}")
        assert "line 4" in refusal(text, options=f"{ARMS} --metric code --success S")

    def test_a_first_code_is_not_a_unit(self, scores):
        text = lines("outcome | S | M")
        assert scores(text, text, options="--success S") == "1/2 1/2"


@pytest.mark.parametrize(
    "text",
    ["seed,time | 0,4.5 s | 1,6s", "seed;Time (s) | 0;4,5 | 1;6", "seed,time | ,s | 0,4.5 | 1,6"],
)
def test_units_are_read_and_must_agree(printed, refusal, text):
    said = printed(lines(text), "seed,time\n0,4\n1,5", options="--metric time")[1]
    assert said.startswith("baseline    5.25 [4.5, 6] s")
    in_minutes = "seed,time\n0,1 min\n1,2 min"
    assert "side1 in min" in refusal(lines(text), in_minutes, options="--metric time")


@pytest.mark.parametrize("cell", ["1\xa0005,5", "1'005.5", "1,005.5 g", "１００５．５"])
def test_thousands_however_they_are_grouped(compare, cell):
    assert compare("n;x\n0;0", f"n;x\n0;{cell}", options="--metric x")[1]["point"] == 1005.5


@pytest.mark.parametrize(
    ("baseline", "cause"),
    [
        ("x | 4 s | 900 ms", "mixes units (ms, s)"),
        ("x | 80% | 0.9", "mixes units (%, none)"),
        ("x | 80% | 90%", "not in one unit"),
        ("x | 4 | > 60 s", "not a finite number"),
    ],
)
def test_units_are_never_mixed(refusal, baseline, cause):
    assert cause in refusal(lines(baseline), "x\n0.5\n0.6", options="--metric x")
