"""What is taken from a LeRobot checkpoint's files, and what is not guessed."""

import json
from dataclasses import replace

import numpy as np
import pytest

from pytest_simgate.errors import DesignError, SetupError
from pytest_simgate.rollout.policies.checkpoint import read_checkpoint
from pytest_simgate.rollout.policies.contract import policy_input
from pytest_simgate.rollout.policies.lerobot_inputs import inputs_of, spec_for
from pytest_simgate.rollout.policies.load import load_policy
from pytest_simgate.rollout.policies.needs import Needs, needs_of
from pytest_simgate.rollout.policies.spec import parse_spec

TOP, FIRST = "observation.images.top", "observation.images.camera1"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_LEROBOT_HOME", str(tmp_path / "home"))

    def save(cameras=(TOP,), steps=None, dataset=None, options=""):
        features = {key: {"type": "VISUAL", "shape": [3, 4, 6]} for key in cameras}
        features["observation.state"] = {"type": "STATE", "shape": [4]}
        write(tmp_path / "act/config.json", {"input_features": features})
        steps = [{"registry_name": name, "config": each} for name, each in (steps or {}).items()]
        write(tmp_path / "act/policy_preprocessor.json", {"steps": steps})
        write(tmp_path / "act/train_config.json", {"dataset": {"repo_id": "lab/pick"}})
        if dataset:
            write(tmp_path / "home/lab/pick/meta/info.json", dataset)
        return parse_spec(f"lerobot:{tmp_path}/act?{options}")

    return save


def inputs(spec, observation, reach=1.0):
    checkpoint = read_checkpoint(spec)
    spec = spec_for(spec, checkpoint, np.array([reach]), observation)
    return inputs_of(spec, checkpoint, policy_input(spec, observation, 0))


@pytest.mark.parametrize(
    ("reach", "robot", "options", "outcome"),
    [
        (2, "", "", 1),
        (130, "so101_follower", "", np.degrees(1)),
        (90, "so101_follower", "units=lerobot", 50),
        (90, "so101_follower", "", "does not say what units"),
        (130, "", "", "does not say what units"),
        (130, "", "units=lerobot", "cannot be in units=lerobot"),
        (2, "", "units=lerobot_degrees", "cannot be in units=lerobot_degrees"),
    ],
)
def test_units_are_shown_or_declared(saved, observation, reach, robot, options, outcome):
    spec = saved(dataset={"robot_type": robot}, options=options)
    if isinstance(outcome, str):
        with pytest.raises(SetupError, match=outcome):
            inputs(spec, observation, reach)
    else:
        assert inputs(spec, observation, reach)["observation.state"][1] == pytest.approx(-outcome)


def test_a_twin_needs_the_rate(saved, observation):
    twin = replace(observation, facts={"calibrated_ranges_rad": np.ones((4, 2))})
    with pytest.raises(SetupError, match="Declare rate_hz=30"):
        inputs(saved(), twin)
    assert needs_of([saved(options="rate_hz=25")]) == Needs(25, (4, 6))
    assert needs_of([saved(dataset={"fps": 30})]).rate_hz == 30
    with pytest.raises(DesignError, match="both 10 and 30 Hz"):
        needs_of([saved(), parse_spec("lab:load?rate_hz=10")])
    with pytest.raises(DesignError, match="both 4x6 and 9x9"):
        needs_of([saved(), parse_spec("lab:load?image_size=9x9")])


def test_cameras_go_by_name(saved, observation):
    assert inputs(saved(), observation)[TOP].shape == (4, 6, 3)
    with pytest.raises(SetupError, match="cameras=wrist:front"):
        inputs(saved(["observation.images.front"]), observation)
    for options in ("cameras=wrist:tpo", "cameras=wirst:top"):
        with pytest.raises(SetupError, match="in cameras=, unknown"):
            inputs(saved(options=options), observation)
    with pytest.raises(SetupError, match="cameras=top:front"):
        inputs(saved(["observation.images.front", "observation.images.wrist"]), observation)
    swapped = inputs(saved(options="cameras=wrist:top&image_size=8x12"), observation)
    np.testing.assert_equal(swapped[TOP], observation.images["wrist"])


def test_a_fine_tuned_model_takes_names_and_sizes_from_its_dataset(saved, observation):
    steps = {"rename_observations_processor": {"rename_map": {TOP: FIRST}}}
    cameras = [FIRST, "observation.images.camera2"]
    with pytest.raises(SetupError, match="base model's frame sizes"):
        inputs(saved(cameras, steps), observation)
    found = inputs(saved(cameras, steps, {"features": {TOP: {"shape": [8, 12, 3]}}}), observation)
    assert set(found) == {FIRST, "observation.state", "task"}
    np.testing.assert_equal(found[FIRST], observation.images["top"])


def test_a_language_model_needs_its_instruction(saved, observation):
    with pytest.raises(SetupError, match="reads an instruction"):
        inputs(saved(steps={"tokenizer_processor": {}}), replace(observation, task=""))


def test_a_wrong_folder_or_a_missing_lerobot_names_the_remedy(saved, tmp_path):
    with pytest.raises(SetupError, match="hf download"):
        load_policy(f"lerobot:{tmp_path}")
    with pytest.raises(SetupError, match=r"add \?python="):
        load_policy(saved().target)
