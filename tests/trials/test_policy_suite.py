"""The shipped policy suite on Meta-World's MT10, as it stands and with a task broken."""

import json
import subprocess
import sys


def summary_of(pytestconfig, folder, *options):
    command = [sys.executable, "-m", "pytest", "suites/policy_gate", "-q", "-n2", *options]
    done = subprocess.run([*command, f"--simgate-dir={folder}"], cwd=pytestconfig.rootpath)
    return done.returncode, json.loads((folder / "summary.json").read_text())


def test_slight_noise_is_no_worse_and_the_least_noise_is_best(pytestconfig, tmp_path):
    status, summary = summary_of(pytestconfig, tmp_path / "run")
    verdicts = {"policy_gate": "no-worse", "best_policy": "noise_0.1"}
    assert (status, summary["verdicts"]) == (0, verdicts)


def test_a_copy_that_is_broken_on_one_task_fails_by_its_name(pytestconfig, tmp_path):
    broken = "--simgate-policy=candidate=fixtures.meta_world:Experts?broken=door-open-v3"
    status, summary = summary_of(pytestconfig, tmp_path / "run", broken, "-k", "not best_policy")
    failed = [gate["id"] for gate in summary["gates"] if gate["status"] == "failed"]
    assert status == 1 and any(each.endswith("[door-open-v3]") for each in failed)
    assert "worse: door-open-v3 changes" in summary["findings"]["policy_gate"]["sentence"]
