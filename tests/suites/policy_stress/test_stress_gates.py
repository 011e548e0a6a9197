"""Each gate of the ladder, turned red by a fault planted in the real Lift."""

import pytest

pytest.importorskip("robosuite")


@pytest.fixture(scope="module")
def gates(run_suite):
    status, summary = run_suite(
        "planted_stress_faults",
        "suites/policy_stress",
        "--simgate-seeds=0-17",
        "--simgate-policy=sound=fixtures.robosuite_tasks.scripted:Lift",
    )
    assert status == 1

    def of(task):
        return {
            gate["id"].rpartition("::test_")[2].split("[")[0]: gate
            for gate in summary["gates"]
            if gate["experiment"] == f"stress_{task}"
        }

    return of


def test_a_sound_task_passes_every_gate(gates):
    assert [gate["status"] for gate in gates("sound").values()] == ["passed"] * 6


@pytest.mark.parametrize(
    ("fault", "gate"),
    [
        ("unapplied", "stress_reached_the_physics"),
        ("unpaired", "tiers_start_alike"),
        ("unrepeatable", "episodes_repeat_bit_for_bit"),
        ("unbreakable", "control_breaks_the_task"),
        ("clumsy", "nominal_is_competent"),
        ("fragile", "mild_keeps_its_success"),
    ],
)
def test_a_fault_fails_its_gate_and_no_other(gates, fault, gate):
    assert [name for name, each in gates(fault).items() if each["status"] == "failed"] == [gate]


def test_a_straddling_interval_is_inconclusive_though_the_point_rule_would_pass(gates):
    gate = gates("borderline")["mild_keeps_its_success"]
    assert gate["status"] == "inconclusive"
    assert "would pass: 0.89" in gate["notes"][0]
    assert gate["estimates"][0]["checks"][0]["seeds_to_settle"] > 18


def test_every_mild_failure_and_one_success_are_filmed(gates):
    films = gates("borderline")["mild_keeps_its_success"]["films"]
    assert [(each["seed"], each["tier"]) for each in films] == [(s, "mild") for s in (0, 1, 2)]
