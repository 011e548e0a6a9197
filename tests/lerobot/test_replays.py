"""Footage that LeRobot wrote is read, and its replays open in LeRobot."""

import numpy as np
import pytest
import torch
from lerobot.datasets.dataset_tools import delete_episodes
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.policies import make_policy, make_policy_config, make_pre_post_processors

from pytest_simgate.honesty.readers.open import open_footage
from pytest_simgate.honesty.readers.replays import write_replays
from tests.honesty.datasets import EPISODES, KEY, LIMITS_RAD, declare, numbers, picture

TASKS = ["push", "lift", "push"]
JOINTS = {"dtype": "float32", "shape": (2,), "names": ["elbow.pos", "gripper.pos"]}


def record(root, kind):
    camera = {"dtype": kind, "shape": (64, 96, 3), "names": ["height", "width", "channels"]}
    features = {KEY: camera, "observation.state": JOINTS, "action": JOINTS}
    dataset = LeRobotDataset.create("lab/real", 30, features, root=root, robot_type="arm")
    for task, shown in zip(TASKS, EPISODES, strict=True):
        for number in shown:
            state = np.float32([number, 50 + number])
            frame = {KEY: picture(number), "observation.state": state, "action": state + 1}
            dataset.add_frame(frame | {"task": task})
        dataset.save_episode()
    dataset.finalize()
    declare(root, units="lerobot")
    return root


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return record(tmp_path_factory.mktemp("real") / "dataset", "video")


@pytest.fixture(scope="module")
def replays(real):
    def render(joints_rad):
        number = round(joints_rad[0] * 50)
        return {"wrist": picture(number), "top": picture(23 - number)}

    footage = open_footage(real, "wrist")
    write_replays(footage, footage.episodes, real.with_name("sim"), render, LIMITS_RAD)
    return real.with_name("sim")


def shown(item, key=KEY):
    return numbers([255 * item[key].permute(1, 2, 0).numpy()])[0]


@pytest.mark.parametrize("kind", ["video", "image"])
def test_what_lerobot_records_is_read(tmp_path, real, kind):
    footage = open_footage(real if kind == "video" else record(tmp_path / "real", kind), "wrist")
    for episode, expected, task in zip(footage.episodes, EPISODES, TASKS, strict=True):
        assert numbers(episode.frames(range(episode.length))) == list(expected)
        assert (episode.states[:, 0].tolist(), episode.task) == (list(expected), task)


def test_each_replayed_frame_is_the_recorded_one_with_new_pictures(real, replays):
    recorded, replayed = (LeRobotDataset("lab/x", root=root) for root in (real, replays))
    assert (len(replayed), replayed.fps, replayed.meta.robot_type) == (24, 30, "arm")
    assert replayed.features["action"] == recorded.features["action"]
    for index in range(24):
        before, after = recorded[index], replayed[index]
        assert (shown(after), shown(after, "observation.images.top")) == (index, 23 - index)
        assert after["task"] == before["task"]
        for key in before.keys() - {KEY, "task"}:
            torch.testing.assert_close(after[key], before[key])


def test_the_statistics_are_those_of_the_recording(real, replays):
    recorded, replayed = (LeRobotDataset("lab/x", root=root).meta.stats for root in (real, replays))
    for key in ("observation.state", "action", KEY):
        assert {name: each.shape for name, each in replayed[key].items()} == {
            name: each.shape for name, each in recorded[key].items()
        }
        for name in ("min", "max", "mean", "std"):
            np.testing.assert_allclose(replayed[key][name], recorded[key][name], atol=0.02)


def test_lerobot_can_edit_the_replays(replays, tmp_path):
    kept = delete_episodes(LeRobotDataset("lab/x", root=replays), [1], tmp_path / "kept")
    assert [shown(kept[index]) for index in range(len(kept))] == [*EPISODES[0], *EPISODES[2]]


def test_a_policy_trains_on_the_replays(replays):
    chunks = {"action": [0, 1 / 30]}
    dataset = LeRobotDataset("lab/x", root=replays, episodes=[1], delta_timestamps=chunks)
    last = dataset[11]
    assert (shown(last), last["action_is_pad"].tolist()) == (18, [False, True])
    small = {"dim_model": 16, "dim_feedforward": 16, "pretrained_backbone_weights": None}
    config = make_policy_config("act", chunk_size=2, n_action_steps=2, device="cpu", **small)
    policy = make_policy(config, ds_meta=dataset.meta)
    prepare, _ = make_pre_post_processors(config, dataset_stats=dataset.meta.stats)
    loss, _ = policy.forward(prepare(next(iter(torch.utils.data.DataLoader(dataset, 4)))))
    assert loss.isfinite()
