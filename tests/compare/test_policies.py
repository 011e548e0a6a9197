import pytest


def trials(header="policy", **successes):
    rows = (f"{name},{n},{int(n < k)}" for name, k in successes.items() for n in range(4))
    return "\n".join([f"{header},seed,success", *rows]) + "\n"


@pytest.mark.parametrize("header", ["policy", "Model Name", "checkpoint", "variant", "algo"])
def test_a_file_with_several_is_never_pooled(refusal, scores, header):
    sides = trials(header, act=4, random=0), trials(header, act=3)
    assert "(act, random), which are never pooled" in refusal(*sides, options="--pair-by none")
    assert scores(*sides, options=f"--where '{header}=act'") == "4/4 3/4"
    assert scores(*sides, options="--arms act,act") == "4/4 3/4"


def test_checkpoints_may_differ_between_tasks_but_not_within_one(refusal, scores):
    text = "policy,task,ckpt,success\nold,a,1,0\nold,{},2,1\nnew,a,3,1\nnew,{},4,1"
    assert scores(text.format("b", "b"), options="--arms old,new") == "1/2 2/2"
    assert "values of ckpt (1, 2)" in refusal(text.format("a", "a"), options="--arms old,new")


def test_conditions_can_be_declared_tasks(scores):
    sides = trials("condition", dark=1, lit=2), trials("condition", lit=4, dark=2)
    assert scores(*sides, options="--task-column condition") == "3/8 6/8"


@pytest.mark.parametrize("header", ["policy_id", "build"])
def test_names_are_found_in_whichever_column_has_them(scores, header):
    text = f"checkpoint,{header},success\na.pt,old,0\nb.pt,new,1"
    assert scores(text, options="--arms old,new") == "0/1 1/1"


def test_names_with_commas(refusal, scores):
    text = trials(**{'"bc, small"': 2, '"bc, large"': 3})
    offered = refusal(text).partition("one of: ")[2].partition(". Choose")[0]
    assert scores(text, options=f"--arms '{offered}'") == "2/4 3/4"
    assert scores(text, options="--candidate 'bc, small' --baseline 'BC, large'") == "3/4 2/4"


def test_a_mistyped_name_is_not_dropped_unseen(compare):
    result = compare("policy,success\nold,0\nodl,1\nnew,1", options="--arms old,new")[1]
    assert "Left out: the rows of odl." in result["notes"]


@pytest.mark.parametrize(
    ("sources", "options", "names"),
    [
        ([trials(a=1, b=4, c=2)], "", "b c a"),
        ([trials(a=1, d=0, b=4, c=2)], "--arms a,b,c", "b c a"),
        ([trials(x=1), trials(x=4), trials(x=2)], "", "side1 side2 side0"),
        (["a,b,c\n1,1,1\n0,1,1\n0,1,0\n0,1,0"], "--arms a,b,c", "b c a"),
    ],
)
def test_more_than_two_are_listed_best_first(compare, scores, sources, options, names):
    result = compare(*sources, options=options)[1]
    assert [each["name"] for each in result["policies"]] == names.split() and result["paired"]
    assert scores(*sources, options=options) == "4/4 2/4 1/4"
    assert scores(*sources, options=f"{options} --lower-is-better") == "1/4 2/4 4/4"


def test_each_is_printed_with_its_interval(printed):
    assert printed(trials(a=1, b=4, c=2))[1].startswith("b  rank 1 to 3  100.0% [51.0%, 100")


def test_a_gate_needs_two_of_them_chosen(refusal, scores):
    files = trials(a=1, b=4), trials(c=2), trials(d=3)
    assert "a, b, side1, side2. Choose two" in refusal(*files, options="--margin 0.1")
    assert scores(*files, options="--margin 0.1 --arms side2,a") == "3/4 1/4"


def test_all_that_are_listed_ran_the_same_tasks(refusal):
    both = "task,success\na,1\nb,0"
    assert "side1: b" in refusal(both, both, "task,success\na,1")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--arms a,A", "different names"),
        ("--arms a", "different names"),
        ("--baseline a", "both --baseline and --candidate"),
        ("--arms a,z", "no policy is named 'z'"),
    ],
)
def test_a_choice_that_cannot_be_meant(refusal, options, cause):
    assert cause in refusal(trials(a=1, b=2), options=options)
