"""The verdicts and the two questions on request, on tasks whose truth is known."""

import pytest

SUITE = "suites/policy_stress"
CHOSEN = "stress_steady stress_bumpy stress_vague breaking_strong breaking_weak map_strong"


@pytest.fixture(scope="module")
def summary(run_suite):
    files = [
        f"{SUITE}/{name}.py" for name in ("test_policy_stress", "breaking_point", "stress_map")
    ]
    return run_suite("toy_stress_tasks", *files, "-k", " or ".join(CHOSEN.split()))[1]


def test_verdicts(summary):
    assert summary["verdicts"] == {
        "stress_steady": "insensitive",
        "stress_bumpy": "sensitive",
        "stress_vague": "inconclusive",
        "breaking_strong": "holds-through-tuned-range",
        "breaking_weak": "breaks-inside-tuned-range",
    }


@pytest.mark.parametrize(
    ("experiment", "words"),
    [
        ("stress_steady", "reproducibility, not robustness"),
        ("stress_steady", "Success never rises with stress"),
        ("stress_bumpy", "First at moderate stress. At moderate, the policy succeeds 70% of"),
        ("stress_bumpy", "rises from moderate to severe by 0.06 (exact McNemar p = 0.031)"),
        ("breaking_strong", "mass × 17.4 ["),  # the eighth of 40 seeds fails from 17
        ("breaking_strong", "mass ÷ >8 [8, >8]; friction ÷ >1024"),
    ],
)
def test_sentences(summary, experiment, words):
    assert words in summary["findings"][experiment]["sentence"]


def test_each_question_draws_its_chart(summary):
    gates = [gate for gate in summary["gates"] if gate["status"] == "passed"]
    names = {each["name"] for gate in gates for each in gate["attachments"]}
    assert names >= {
        "stress_bumpy: stress ladder",
        "breaking_strong: breaking points",
        "map_strong: success by mass and friction",
    }
