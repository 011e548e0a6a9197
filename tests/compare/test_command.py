import json

import numpy as np
import pytest

from pytest_simgate.stats import intervals
from tests.public import FOLDER

REAL = FOLDER / "results"
BASELINE = [seed < 30 for seed in range(40)]
CANDIDATE = [2 <= seed < 37 for seed in range(40)]  # 7 wins and 2 losses


def rows(values, header="seed,success", row="{seed},{value}"):
    lines = [
        row.format(seed=seed, value=value, bit=int(value), word="Yes" if value else " no")
        for seed, value in enumerate(values)
    ]
    return "\n".join([header, *lines]) + "\n"


def records(values):
    return [{"seed": seed, "success": value} for seed, value in enumerate(values)]


def lerobot_task(values, task_id=0, **metrics):
    metrics = {"successes": values, "video_paths": ["a.mp4"], **metrics}
    return {"task_group": "pusht", "task_id": task_id, "metrics": metrics}


def assert_is_the_usual_result(result):
    assert (result["paired"], result["n"], result["point"]) == (True, 40, 0.125)
    assert result["p_value"] == pytest.approx(0.1797, abs=1e-4)
    assert (result["baseline"]["rate"], result["candidate"]["rate"]) == (0.75, 0.875)


@pytest.mark.parametrize(
    "candidate",
    [
        rows(CANDIDATE),
        rows(CANDIDATE, "\ufeffSeed; SUCCESS \r", "{seed};{word}\r\n;\r"),
        rows(CANDIDATE, "Success, by seed\n\nIs Success\tseed\tnote", "{bit}\t{seed}.0\ta, b"),
        rows(CANDIDATE, "Run 3,,\nDate,2026-01-02,\nseed,success,note", "00{seed},{bit}.0"),
        rows(CANDIDATE) + "seed,success\nTotal,35\n",
        records(CANDIDATE)[::-1],
        {"episodes": records(CANDIDATE)},
        {"seed": list(range(40)), "success": CANDIDATE},
        "\n\n".join(map(json.dumps, records(CANDIDATE))),
        [{"seed": str(seed), "metrics": {"success": v}} for seed, v in enumerate(CANDIDATE)],
        {"per_episode": records(CANDIDATE), "aggregated": {}, "video_paths": ["a.mp4"]},
        {"per_task": [lerobot_task(CANDIDATE, per_episode=records(CANDIDATE))]},
    ],
    ids=lambda _: "form",
)
def test_every_form_reads_like_a_clean_file(compare, candidate):
    assert_is_the_usual_result(compare(rows(BASELINE), candidate)[1])


def test_one_file_with_an_arm_column(compare):
    text = rows(CANDIDATE, "policy,seed,success", "new,{seed},{bit}")
    text += rows(BASELINE, "", "old,{seed},{bit}")
    assert_is_the_usual_result(compare(text, options="--arms old,new")[1])
    assert "new, old. Choose two with --arms" in compare(text)[1]


@pytest.mark.parametrize(
    ("header", "options"),
    [("Candidate,Baseline", ""), ("new_success,old_success", "--arms old,new")],
)
def test_one_file_with_a_column_per_policy(compare, header, options):
    lines = (f"{new},{old}" for new, old in zip(CANDIDATE, BASELINE, strict=True))
    assert_is_the_usual_result(compare("\n".join([header, *lines]), options=options)[1])


def test_position_pairs_only_when_asked_and_ignores_the_order_tasks_finished_in(compare):
    baseline = {"per_task": [lerobot_task(BASELINE[:20]), lerobot_task(BASELINE[20:], 1)]}
    candidate = {"per_task": [lerobot_task(CANDIDATE[20:], 1), lerobot_task(CANDIDATE[:20])]}
    assert compare(baseline, candidate)[1]["paired"] is False
    assert_is_the_usual_result(compare(baseline, candidate, options="--pair-by position")[1])


def test_repeated_seeds_are_named_with_columns_that_would_do(compare):
    def episodes(values):
        return [
            {"wall_s": index / 7, "seed": 7, "task": index // 4, "init_id": index % 4, "success": v}
            for index, v in enumerate(values)
        ]

    sides = episodes(BASELINE), episodes(CANDIDATE)
    status, error = compare(*sides)
    assert status == 2 and "7 (40 times)" in error and "--pair-by task,init_id" in error
    assert_is_the_usual_result(compare(*sides, options="--pair-by task,init_id")[1])
    clustered = compare(*sides, options="--pair-by task,init_id --cluster-by task")[1]
    assert clustered["low"] < compare(rows(BASELINE), rows(CANDIDATE))[1]["low"]


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        (rows(CANDIDATE[:38]), "side0: 38, 39"),
        (rows(CANDIDATE).replace("\n5,True", "\n5,"), "line 7: success is empty"),
        (rows(CANDIDATE).replace("\n5,True", "\n5,crashed"), "line 7: success is 'crashed'"),
        (rows(CANDIDATE).replace("\n5,True", "\n5,-1"), "line 7: success is '-1'"),
        (rows(CANDIDATE).replace("\n5,True", "\n,True"), "line 7: seed is empty"),
        (rows(CANDIDATE).replace("\n5,True", "\n5,0,1"), "line 7: 3 cells"),
        (rows(CANDIDATE).replace("\n5,True", '\n5,"True'), "not valid CSV"),
        (rows(CANDIDATE, "seed,score"), "its columns: seed, score"),
        (rows(CANDIDATE, "seed,success,Success", "{seed},1,0"), "two columns named success"),
        ('{"seed": 0, "success": true}\n{"seed": 1, "succ', "line 2: not valid JSON"),
        ({"per_task": [1]}, "not as LeRobot writes it"),
        ([{}, 2], "expected an object"),
        ("\udcff\udcfeseed", "UTF-8"),
        ("", "no episodes"),
    ],
    ids=lambda each: str(each)[-20:],
)
def test_unusable_input_is_an_error_that_names_the_cause(compare, candidate, cause):
    status, error = compare(rows(BASELINE), candidate, options="--margin 0.5")
    assert status == 2 and cause in error


@pytest.mark.parametrize(
    ("candidate", "options", "status"),
    [
        (CANDIDATE, "--margin 0.1", "passed"),
        (BASELINE, "--margin 0.05", "inconclusive"),
        ([False] * 40, "--margin 0.1", "failed"),
        ([False] * 40, "--margin 0.1 --lower-is-better", "passed"),
    ],
)
def test_a_margin_passes_only_what_is_shown_no_worse(compare, candidate, options, status):
    code, result = compare(rows(BASELINE), rows(candidate), options=options)
    assert (code, result["status"]) == (int(status != "passed"), status)


@pytest.mark.parametrize("margin", ["10", "nan", "-0.1"])
def test_a_margin_that_cannot_be_meant_is_refused(compare, margin):
    assert compare(rows(BASELINE), rows(CANDIDATE), options=f"--margin={margin}")[0] == 2


def test_numbers_pair_in_seed_order_with_either_decimal_mark(compare):
    baseline, candidate = np.random.default_rng(0).normal(5, 1, (2, 30)).round(2)
    header, *lines = rows(candidate, "seed;cm", "{seed};{value}").replace(".", ",").splitlines()
    shuffled = "\n".join([header, *sorted(lines)])
    result = compare(rows(baseline, "seed,cm"), shuffled, options="--metric cm")[1]
    assert result["low"] == pytest.approx(intervals.difference(candidate, baseline).low, abs=0.02)


def test_an_ambiguous_number_is_not_guessed(compare):
    text = "seed;ms\n0;1,250\n"
    assert "--decimal" in compare(text, text, options="--metric ms")[1]
    assert compare(text, text, options="--metric ms --decimal ,")[1]["baseline"]["point"] == 1.25


@pytest.mark.skipif(not REAL.is_dir(), reason="needs the public result files")
class TestPublicFiles:
    @pytest.mark.parametrize(
        ("policy", "percent"),
        [("act", (0.3, 3.6)), ("diffusion", (18.6, 30.4)), ("smolvla", (0, 1.9))],
    )
    def test_published_intervals(self, compare, policy, percent):
        result = compare(REAL / "pusht_200_upstream.json", REAL / f"pusht_200_{policy}.json")[1]
        for side, expected in (("baseline", (58.7, 71.7)), ("candidate", percent)):
            assert tuple(round(100 * result[side][end], 1) for end in ("low", "high")) == expected

    @pytest.mark.parametrize(
        ("names", "options", "p_value"),
        [
            (("20_diffusion", "20_reference"), "", 0.0562),
            (("20_diffusion", "20_reference"), "--pair-by position", 0.0923),
            (("200_diffusion", "200_upstream"), "--pair-by position", 1.885e-16),
        ],
    )
    def test_published_p_values(self, compare, names, options, p_value):
        result = compare(*(REAL / f"pusht_{name}.json" for name in names), options=options)[1]
        assert result["p_value"] == pytest.approx(p_value, rel=1e-3, abs=0)

    def test_libero_needs_its_own_keys(self, compare):
        sides = [REAL / "libero_sample.jsonl"] * 2
        assert "--pair-by suite,task_id,init_id" in compare(*sides)[1]
        assert compare(*sides, options="--pair-by suite,task_id,init_id")[1]["n"] == 10
