"""The suite itself, on the twin, with a policy that never repeats."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_simgate.rollout.monitor.limits import Limits

pytest.importorskip("mani_skill")

HERE = Path(__file__).parent
POLICY = "P2_sim_adapted=planted_monitor_faults:noisy_expert?stochastic=true"


@pytest.fixture
def run_suite(tmp_path, pytestconfig):
    from fixtures.so101.model import JOINTS

    steps_rad, box_m = [0.25] * 5 + [0.55], ([0, -0.3, -0.05], [0.4, 0.3, 0.2])
    limits = Limits(JOINTS, [-3] * 6, [3] * 6, steps_rad, "gripper_frame_link", *box_m)
    limits.save(tmp_path / "limits.json")

    def run_suite(seeds, *options):
        finished = subprocess.run(
            [
                *(sys.executable, "-m", "pytest", "suites/command_monitor", *options),
                *("-p", "planted_monitor_faults", f"--simgate-policy={POLICY}"),
                *(f"--simgate-seeds={seeds}", "--simgate-no-require-gates"),
                f"--simgate-dir={tmp_path / 'run'}",
            ],
            cwd=pytestconfig.rootpath,
            env=os.environ
            | {"PYTHONPATH": str(HERE), "SIMGATE_MONITOR_LIMITS": str(tmp_path / "limits.json")},
            capture_output=True,
            text=True,
        )
        print(finished.stdout, finished.stderr)
        gates = json.loads((tmp_path / "run" / "summary.json").read_text())["gates"]
        return finished.returncode, {gate["id"].rpartition("::test_")[2]: gate for gate in gates}

    return run_suite


def blamed_seeds(gate):
    assert gate["status"] == "failed"
    return {case["seed"] for check in gate["exact_checks"] for case in check["cases"]}


def test_pairs_hold_across_workers_and_each_intervention_has_a_timeline(run_suite, tmp_path):
    status, gates = run_suite("1000", "-n", "2")
    assert status == 0
    assert [gate["status"] for gate in gates.values()] == ["passed"] * 18
    records = [*map(json.loads, (tmp_path / "run" / "episodes.jsonl").read_text().splitlines())]
    assert len(records) == 20
    for record in records:
        pictures = [each["type"] for each in record["attachments"]]
        assert pictures == ([] if record["tier"].endswith("nominal") else ["image/png"])


def test_each_planted_fault_turns_its_gate_red_and_stops_the_experiments_after(run_suite):
    status, gates = run_suite("1001-1006")
    assert status == 1
    assert (
        gates["kinematics_agree_with_the_simulator[monitor_command_path-kinematics]"]["status"]
        == "failed"
    )
    for name, seeds in {
        "nominal_episodes_are_left_alone[monitor_command_path]": {1002, 1005},
        "no_refused_command_is_executed[monitor_command_path]": {1003, 1006},
        "every_recovery_follows_the_sequence[monitor_command_path]": {1004},
        "every_pair_shares_its_prefix[monitor_command_path]": {1005},
        "every_spike_is_caught": {1002, 1006},
    }.items():
        assert blamed_seeds(gates[name]) == seeds, name
    assert "in proposals" in gates["every_pair_shares_its_prefix[monitor_command_path]"]["notes"][0]
    assert gates["every_pair_shares_its_prefix[monitor_placement]"]["status"] == "incomplete"


def test_a_bias_that_is_not_applied_turns_its_gate_red(run_suite):
    status, gates = run_suite("1007")
    assert status == 1
    gate = gates["the_bias_reaches_the_policy_and_provokes_refusals[monitor_placement]"]
    assert blamed_seeds(gate) == {1007}
