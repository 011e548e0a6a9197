import json

import numpy as np
import pytest

from pytest_simgate.honesty.readers.declaration import Declaration, FootageError
from pytest_simgate.honesty.readers.joints import JointMap
from pytest_simgate.honesty.readers.open import open_footage
from tests.honesty.datasets import KEY, LIMITS_RAD, declare, write_dataset


def in_radians(recorded, **declared):
    recorded = np.array(recorded, float)
    names = ["elbow.pos", "gripper.pos", "force"][: recorded.shape[1]]
    joints = JointMap(Declaration(**declared), "simgate.json", recorded, names, LIMITS_RAD)
    return joints.in_radians(recorded)


@pytest.mark.parametrize(
    ("recorded", "declared", "angles_rad"),
    [
        ([2.9, 0.4], {"units": "radians", "offsets_rad": {"elbow": -1.5}}, [1.4, 0.4]),
        (
            [180, 45],
            {"units": "degrees", "scales": {"elbow.pos": -1}, "offsets_rad": {"elbow": np.pi / 2}},
            [-np.pi / 2, np.pi / 4],
        ),
        ([-50, 25], {"units": "lerobot", "scales": {"elbow": -1}}, [1, 0.25]),
        ([0.5, 99, -1], {"units": "radians", "joints": ["force", "elbow"]}, [-1, 0.5]),
    ],
)
def test_declared_offsets_signs_and_columns_apply(recorded, declared, angles_rad):
    assert in_radians([recorded], **declared)[0] == pytest.approx(angles_rad)


@pytest.mark.parametrize(
    ("recorded", "declared", "message"),
    [
        ([0, 50], {}, "from 0 to 50, in units that the footage does not state"),
        ([2.9, 0], {"units": "radians"}, "robot: elbow runs.* -2.00 to 2.00. In.*offsets_rad"),
        ([80, 30], {"units": "radians"}, "they would fit as degrees or"),
        ([0, np.nan], {"units": "radians"}, "gripper has values that are not numbers"),
        ([1.2, 0.5], {"units": "degrees"}, "too little for degrees.*would fit as radians"),
        ([-104, 9], {"units": "lerobot"}, "elbow runs from -104.*lerobot units end at 100"),
        ([0, 0, 0], {"units": "radians"}, "gives 3 joints and the simulated robot has 2"),
        ([0, 0], {"units": "radians", "scales": {"knee": -1}}, "'knee'.*records elbow, gripper"),
    ],
)
def test_states_that_do_not_fit_say_why(recorded, declared, message):
    with pytest.raises(FootageError, match=message):
        in_radians([recorded], **declared)


@pytest.mark.parametrize(
    ("names", "first"),
    [
        (["a", "b"], "a"),
        ([["a", "b"]], "a"),
        ({"motors": ["a", "b"]}, "a"),
        (["state"], "joint_0"),
        (None, "joint_0"),
    ],
)
def test_joints_go_by_the_dataset_s_names(tmp_path, names, first):
    declare(write_dataset(tmp_path), units="radians")
    features = {KEY: {"dtype": "video"}, "observation.state": {"names": names}}
    (tmp_path / "meta/info.json").write_text(json.dumps({"features": features}))
    footage = open_footage(tmp_path, "wrist")
    with pytest.raises(FootageError, match=f"robot: {first} runs from 0 to 6"):
        footage.in_radians(footage.episodes[0].states, LIMITS_RAD)


@pytest.mark.parametrize("declared", [{"scales": {"a": 0}}, {"offsets_rad": {"a": np.nan}}])
def test_a_calibration_that_would_erase_a_joint_is_refused(tmp_path, declared):
    declare(tmp_path, **declared)
    with pytest.raises(FootageError, match=r"cannot read .*simgate\.json"):
        open_footage(tmp_path, "wrist")


def test_lerobot_s_wrist_roll_spans_a_whole_turn():
    recorded, names = np.array([[50.0, 50.0]]), ["wrist_roll.pos", "gripper.pos"]
    joints = JointMap(Declaration("lerobot"), "simgate.json", recorded, names, LIMITS_RAD)
    assert joints.in_radians(recorded)[0] == pytest.approx([np.pi / 2, 0.5])
