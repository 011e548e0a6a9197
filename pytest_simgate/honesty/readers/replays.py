"""Writes the recorded episodes as the simulator sees them, for fine-tuning a policy."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from pytest_simgate.honesty.readers.declaration import DECLARATION, FootageError
from pytest_simgate.honesty.readers.lerobot_layout import ACTION, STATE
from pytest_simgate.honesty.readers.lerobot_writer import DatasetWriter
from pytest_simgate.honesty.readers.recording import RecordedFootage, Recording
from pytest_simgate.rollout.observation import Array


def write_replays(
    footage: RecordedFootage,
    episodes: Sequence[Recording],
    folder: Path,
    render: Callable[[Array], Mapping[str, Array]],
    joint_limits_rad: Array,
) -> None:
    """Write a LeRobot v3.0 dataset (H.264) of simulated frames, to fine-tune a policy on.

    It has the recorded states and actions, and needs their `units` in `simgate.json`. Open it with
    `LeRobotDataset("lab/name", root=folder)`.

    Args:
        footage: From `open_footage`.
        episodes: Leave out the held-out ones, the last 48%: fakeness is measured on them.
        folder: A new folder.
        render: `render(joints_rad)` gives a frame for each camera. Footage records no object poses,
            so place objects here if you know where they were.
        joint_limits_rad: The simulator's, n × 2.
    """
    if folder.exists() and any(folder.iterdir()):
        raise FootageError(f"{folder} is not empty; name a new folder for the replays")
    if not episodes:
        raise FootageError("give at least one episode to replay")
    joints, replays = footage.joint_map(joint_limits_rad), []
    for episode in episodes:
        if episode.states is None or episode.actions is None:
            raise FootageError(f"{footage.path} records no joint states and actions to replay")
        vectors = {STATE: episode.states, ACTION: episode.actions}
        replays.append((episode.task, vectors, joints.in_radians(episode.states)))
    if not footage.fps:
        raise FootageError(f'{footage.path} has no frame rate: give "fps" in its meta/info.json')
    names = {STATE: footage.joint_names, ACTION: footage.action_names}
    writer = DatasetWriter(folder, footage.fps, names, footage.robot)
    for task, vectors, joints_rad in replays:
        writer.add_episode(task, vectors, map(render, joints_rad))
    of_joints = msgspec.structs.replace(footage.declared, cameras={}, skip_episodes=[])
    (folder / DECLARATION).write_bytes(msgspec.json.encode(of_joints))
    writer.finish()
