"""The shipped suite on the wrist screen's toy world, with planted policies and faults."""

import numpy as np
import pytest

from fixtures.so101 import task
from fixtures.so101.labels import step_labels


@pytest.fixture
def run(on_the_toy_world):
    return lambda plant: on_the_toy_world("twin_success", plant)


def test_a_policy_that_needs_its_wrist_moves_and_its_rollouts_are_labelled(run, pytester):
    status, summary = run("F-flat")
    assert (status, summary["verdicts"]) == (0, {"twin_success": "moves"})
    sentence = summary["findings"]["twin_success"]["sentence"]
    assert sentence.startswith("Yes. With a black wrist view, the policy succeeds")
    assert "Success moves with: black wrist view (W1). Within" in sentence
    rollouts = [np.load(path) for path in pytester.path.glob("run/traces/twin_success/*.npz")]
    assert len(rollouts) == 600
    successes = sum(cell["means"]["success"] * cell["ok"] for cell in summary["cells"])
    assert sum(not rollout["will_fail"][0] for rollout in rollouts) == round(successes)


def test_a_policy_that_ignores_its_wrist_is_flat(run):
    status, summary = run("F-null")
    assert (status, summary["verdicts"]) == (0, {"twin_success": "flat"})


@pytest.mark.parametrize(
    ("plant", "gate", "episodes"),
    [
        ("never fails", "test_baseline_has_room_to_move", 100),
        ("F-instrument", "test_positive_control_loses_successes", 200),
    ],
)
def test_a_comparison_that_could_see_nothing_stops_early(run, plant, gate, episodes):
    status, summary = run(plant)
    assert (status, summary["verdicts"]) == (1, {})
    red = [g["id"] for g in summary["gates"] if g["status"] in ("failed", "inconclusive")]
    assert [each.rpartition("::")[2] for each in red] == [gate]
    assert sum(cell["ok"] for cell in summary["cells"]) == episodes


def test_labels_follow_a_grasp_that_ends_in_a_drop():
    states = np.zeros((4, 16))
    states[:, task.CUBE_M] = [*(task.GOAL_M - [0, 0.1]), task.CUBE_SIDE_M / 2]
    states[1:3, task.FIXED_JAW_TOUCHES :] = 1
    states[2, task.CUBE_M.stop - 1] += 0.03
    labels = {name: values.tolist() for name, values in step_labels(states).items()}
    assert labels.pop("goal_distance_cm") == pytest.approx([10] * 4)
    assert labels == {
        "touching": [False, True, True, False],
        "grasped": [False, True, True, False],
        "lifted": [False, False, True, False],
        "success": [False] * 4,
        "will_fail": [True] * 4,
        "ticks_left": [3, 2, 1, 0],
    }
