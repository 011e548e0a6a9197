"""The tasks and the policy that both sides of a stock benchmark run."""

import zlib

import numpy as np

BLIND = {"use_camera_obs": False, "has_offscreen_renderer": False}
RGB, ALOHA = {"obs_mode": "rgb"}, {"obs_type": "pixels_agent_pos", "max_episode_steps": 400}
LIFT = {"horizon": 200}
TASKS = {
    "PickCube": ("mani_skill.envs:PickCube-v1", RGB | {"robot_uids": "panda_wristcam"}),
    "PushCube": ("mani_skill.envs:PushCube-v1", RGB),
    "PegInsertionSide": ("mani_skill.envs:PegInsertionSide-v1", RGB),
    "Lift": ("robosuite:Lift", LIFT | {"camera_names": ["agentview", "robot0_eye_in_hand"]}),
    "PickCube, state": ("mani_skill.envs:PickCube-v1", {"obs_mode": "state"}),
    "Lift, state": ("robosuite:Lift", LIFT | BLIND),
    "aloha": ("gym_aloha:gym_aloha/AlohaTransferCube-v0", ALOHA),
}


def checksum(tree):
    if isinstance(tree, dict):
        return sum(map(checksum, tree.values()))
    return zlib.crc32(np.asarray(tree).tobytes())


def actions_for(observation, ticks):
    """Nearly free, and it follows every byte, so equal actions show equal observations."""
    size = 7 if "robot0_joint_pos" in list(observation) else 8
    return np.random.default_rng(checksum(observation)).uniform(-0.3, 0.3, (ticks, size))


def load(ticks):
    return lambda observation: actions_for(observation.raw, int(ticks))
