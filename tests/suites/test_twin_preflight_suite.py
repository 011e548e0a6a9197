"""The preflight suite, run as a user would, on a toy arm with one planted fault a tier."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("gymnasium")

ROOT = Path(__file__).parents[2]
TOY = "tests.protocols.toy_arm"
# Each fault, words of its diagnosis, and exactly the gates that it turns red: its own comes first.
FAULTS = {
    "blank": ("is blank", "frames_are_usable"),
    "small": ("is not 224×224×3", "frames_are_usable"),
    "floats": ("is not 224×224×3", "frames_are_usable"),
    "lost_camera": ("camera is missing", "frames_are_usable"),
    "same_cameras": ("same bytes", "frames_are_usable switches_do_something"),
    "always_randomised": ("settings change", "frozen_without_randomisation switches_do_something"),
    "unlit": ("of wrist and the arm in wrist", "frames_respond_to_light"),
    "flat_arm": ("of the arm in wrist and the arm in top", "frames_respond_to_light"),
    "one_start": ("starts alike", "resets_by_seed randomisation_follows_the_seed"),
    "ignores_seed": (
        "silently ignored",
        "resets_by_seed forgets_earlier_episodes randomisation_follows_the_seed "
        "switches_do_something",
    ),
    "endless": ("not truncated", "truncates_at_its_horizon"),
    "wrong_horizon": ("not truncated", "truncates_at_its_horizon"),
    "terminates": ("reported as `terminated`", "truncates_at_its_horizon"),
    "no_predicate": ("lacks reached", "reports_predicates"),
    "normalised": ("normalised box", "actions_are_joint_targets"),
    "degrees": ("degrees", "actions_are_joint_targets limits_are_the_robots"),
    "delta": (
        "do not settle",
        "actions_are_joint_targets holds_its_pose tracks_a_random_walk expert_solves_it "
        "doing_nothing_fails",
    ),
    "widened_limit": ("Joint 1 stops at 1.8000", "limits_are_the_robots"),
    "sags": ("drifts", "holds_its_pose"),
    "late": ("applied late", "tracks_a_random_walk"),
    "free_success": ("Doing nothing succeeds", "doing_nothing_fails"),
    "unsolvable": ("needs 18 successes", "expert_solves_it"),
    "lost_expert": ("should have a scripted expert", "expert_solves_it"),
    "remembers": ("their order", "forgets_earlier_episodes randomisation_follows_the_seed"),
    "stale_first_frame": (
        "frames at reset",
        "forgets_earlier_episodes randomisation_follows_the_seed",
    ),
    "global_noise": ("does not repeat", "randomisation_follows_the_seed"),
    "drawn_once": ("drawn once", "randomisation_follows_the_seed"),
    "idle_overlay": ("Identical bytes for: overlay", "switches_do_something"),
    "idle_camera_switch": ("camera:wrist against top", "switches_do_something"),
    "crashes_late": (
        "broke off",
        "doing_nothing_fails expert_solves_it forgets_earlier_episodes",
    ),
    "goes_black": ("is blank", "frames_are_usable"),
    "late_push": ("their order", "forgets_earlier_episodes"),
    "late_noise": ("ends on other frames", "forgets_earlier_episodes"),
}


class Run:
    def __init__(self, folder, *arguments):
        self.folder = folder / "run"
        command = ["pytest", "suites/twin_preflight", f"--simgate-dir={self.folder}", *arguments]
        done = subprocess.run(
            [sys.executable, "-m", *command, "-pno:cacheprovider"],
            cwd=ROOT,
            # An empty cache has no report generator, and a driver named by the user is tried alone.
            env={**os.environ, "SIMGATE_CACHE": str(folder), "COLUMNS": "400"},
            capture_output=True,
            text=True,
        )
        self.status, self.output = done.returncode, done.stdout + done.stderr

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    @property
    def gates(self):
        return {gate["id"].rpartition("::test_")[2]: gate for gate in self.summary["gates"]}


def toys(*faults):
    return [f"--simgate-env={TOY}:{fault}" for fault in faults]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("planted"), *toys("sound", *FAULTS))


def diagnoses(run, fault):
    """The verdict's lines about that environment, by check."""
    found = {}
    for note in run.summary["findings"]["simulator_preflight"]["notes"]:
        check, _, line = note.partition(" · ")
        names, _, text = line.partition(": ")
        if fault in names.split(", "):
            found[check] = found.get(check, "") + text
    return found


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_turns_its_own_check_red(planted, fault):
    words, checks = FAULTS[fault][0], FAULTS[fault][1].split()
    found = diagnoses(planted, fault)
    assert sorted(found) == sorted(checks)
    assert words in found[checks[0]]
    assert "Remedy" in found[checks[0]]
    assert planted.gates[checks[0]]["status"] == "failed"


def test_every_check_was_seen_to_fail(planted):
    assert planted.status == 1
    assert planted.summary["verdicts"] == {"simulator_preflight": "NO-GO"}
    assert [name for name, gate in planted.gates.items() if gate["status"] != "failed"] == [
        "builds_and_steps",
        "screen_is_affordable",  # both have tests of their own
    ]
    assert diagnoses(planted, "sound") == {}
    assert "RuntimeError: the solver blew up" in planted.output


def test_a_sound_environment_is_a_go_with_its_frames_attached(tmp_path):
    run = Run(tmp_path, *toys("sound"), "-n1")
    assert run.status == 0, run.output
    assert run.summary["verdicts"] == {"simulator_preflight": "GO"}
    assert {gate["status"] for gate in run.gates.values()} == {"passed"}
    assert all(gate["notes"] for gate in run.gates.values())
    assert len(list(run.folder.glob("attachments/*.png"))) >= 4


def test_an_environment_that_does_not_run_stops_the_other_checks(tmp_path):
    run = Run(tmp_path, *toys("sound", "does_not_build", "nan"))
    assert run.status == 1
    assert run.summary["verdicts"] == {"simulator_preflight": "NO-GO"}
    assert "broke off" in diagnoses(run, "does_not_build")["builds_and_steps"]
    assert "NaN" in diagnoses(run, "nan")["builds_and_steps"]
    assert "FileNotFoundError: arm.urdf" in run.output
    assert run.gates["holds_its_pose"]["status"] == "incomplete"


def test_checks_that_do_not_apply_are_skipped_and_say_why(tmp_path):
    run = Run(
        tmp_path,
        "--simgate-env=Pendulum-v1",
        '--simgate-env-kwargs={"max_episode_steps": 7}',
        '--simgate-env-switch=gravity={"g": 1.6}',
    )
    assert run.gates["holds_its_pose"]["status"] == "skipped"
    assert "does not apply" in diagnoses(run, "Pendulum-v1")["holds_its_pose"]
    assert "at step 7" in run.gates["truncates_at_its_horizon"]["notes"][0]
    assert run.gates["switches_do_something"]["status"] == "passed"
    assert "lacks success" in run.gates["reports_predicates"]["message"]


def test_a_simulator_that_only_differs_from_the_twin_is_a_go(tmp_path):
    run = Run(tmp_path, *toys("unlike_the_twin"))
    assert (run.status, run.summary["verdicts"]) == (0, {"simulator_preflight": "GO"})
    assert "top 128×128" in run.gates["frames_are_usable"]["notes"][0]
    sentence = run.summary["findings"]["simulator_preflight"]["sentence"]
    assert "Not asked: actions_are_joint_targets" in sentence


@pytest.mark.parametrize(
    ("options", "cases"),
    [
        ([], 8),
        (["--simgate-env=twin", "--simgate-env=my.envs:lab/Pick-v0", "--simgate-squint=s"], 17),
    ],
)
def test_the_twin_is_the_default_and_can_stand_beside_others(tmp_path, options, cases):
    assert Run(tmp_path, "--collect-only", "-q", *options).output.count("::test_probe[") == cases


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--simgate-env-kwargs={}", "name the environment"),
        ("--simgate-env=A-v0 --simgate-env-kwargs=g=1", "JSON object"),
        ("--simgate-env=A-v0 --simgate-env-switch=overlay", "JSON object"),
        ("--simgate-env=A-v0 --simgate-env-switch=a={} --simgate-env-switch=a={}", "of its own"),
        ("--simgate-env=A-v0 --simgate-env-switch=camera:top={}", "nothing to be compared with"),
        ("--simgate-env=a:A-v0 --simgate-env=b:A-v0", "two environments"),
        ("--simgate-env=no_such_module:A-v0", "PYTHONPATH"),
        ("--simgate-env=CartPol-v1", "Did you mean: `CartPole`"),
        ("--simgate-squint=no_such_folder", "not a checkout of Squint"),
    ],
)
def test_bad_options_stop_the_run(tmp_path, options, words):
    run = Run(tmp_path, *options.split())
    assert run.status and words in run.output
