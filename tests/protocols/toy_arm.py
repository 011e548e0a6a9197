"""A two-joint arm with two cameras. `toy_arm.NAME` is its Subject with that fault planted."""

import time
from functools import partial

import gymnasium as gym
import numpy as np

from pytest_simgate.protocols.preflight.subject import Subject

LIMITS_RAD = np.array([[-2, 2], [-1.5, 1.5]], np.float32)
GOAL_RAD = np.array([1.0, 1.0])
HORIZON = 40
ARM = np.s_[:80, :80]
SCENE = np.random.default_rng(0).integers(100, 200, (224, 224, 3), np.uint8)
GLOBAL_RNG = np.random.default_rng(0)


class ToyArm(gym.Env):
    def __init__(self, fault="", cameras=("wrist", "top"), overlay=False, randomised=False):
        if fault == "does_not_build":
            raise FileNotFoundError("arm.urdf")
        self.fault, self.overlay = fault, overlay and fault != "idle_overlay"
        self.cameras = (
            ("wrist",) if fault == "idle_camera_switch" and len(cameras) == 1 else cameras
        )
        self.randomised = randomised or fault == "always_randomised"
        self.unit = 180 / np.pi if fault == "degrees" else 1
        self.joint_limits_rad = LIMITS_RAD * self.unit
        self.joint_limits_rad[1, 1] += 0.3 * (fault == "widened_limit")
        bounds = np.array([[-1, 1]] * 2) if fault == "normalised" else self.joint_limits_rad
        self.action_space = gym.spaces.Box(*bounds.astype(np.float32).T)
        self.tick = 0
        self.lit, self.tint, self.residue, self.joints = True, 0, 0.0, np.zeros(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=0 if self.fault == "one_start" else seed)
        rng = GLOBAL_RNG if self.fault == "ignores_seed" else self.np_random
        stale = self.frames()
        self.residue = 1e-4 * self.joints[0] if self.fault == "remembers" else 0
        self.joints = self.queued = rng.uniform(-0.5, 0.5, 2)
        self.tick = 0
        if self.randomised:
            rng = GLOBAL_RNG if self.fault == "global_noise" else self.np_random
            self.tint = 7 if self.fault == "drawn_once" else int(rng.integers(1, 50))
        return self.observation() | (stale if self.fault == "stale_first_frame" else {}), {}

    def step(self, action):
        if self.fault == "crashes_late" and self.tick == 35 and self.np_random_seed == 1:
            raise RuntimeError("the solver blew up")
        if self.fault == "slow":
            time.sleep(0.002)
        target = action / self.unit + self.residue
        if self.fault == "late":
            target, self.queued = (self.queued + self.joints) / 2, target
        moves = {"delta": self.joints + 0.1 * target, "sags": target - 0.01, "nan": target * np.nan}
        self.joints, self.tick = moves.get(self.fault, target), self.tick + 1
        if self.fault == "late_push" and self.tick == 35:
            self.joints = self.joints + 1e-6 * GLOBAL_RNG.random()
        radius = {"free_success": 9, "unsolvable": -1}.get(self.fault, 0.05)
        info = {"success": bool(abs(self.joints - GOAL_RAD).max() < radius), "reached": False}
        if self.fault == "no_predicate" and self.tick == 5:
            del info["reached"]
        over = self.tick >= HORIZON and self.fault != "endless"
        terminated = over and self.fault == "terminates"
        return self.observation(), 0.0, terminated, over and not terminated, info

    @property
    def spec(self):
        horizon = {"endless": None, "wrong_horizon": 50}.get(self.fault, HORIZON)
        return gym.envs.registration.EnvSpec("ToyArm-v0", max_episode_steps=horizon)

    def observation(self):
        return {"joints_rad": self.joints * self.unit, **self.frames()}

    def frames(self):
        frames = {}
        for camera in self.cameras:
            frame = SCENE + np.uint8(self.tint + (camera == "top" and self.fault != "same_cameras"))
            frame[ARM] = 150 + int(10 * np.nan_to_num(self.joints.sum()).clip(-5, 5))
            if not self.lit and self.fault != "unlit":
                lit_arm = frame[ARM].copy()
                frame //= 2
                if self.fault == "flat_arm":
                    frame[ARM] = lit_arm
            if self.tick > 35 and self.fault == "late_noise":
                frame[-1] = GLOBAL_RNG.integers(255, size=frame[-1].shape)
            if self.overlay:
                frame[100:] = 0
            frames[camera] = frame
        if "top" in frames and len(frames) == 2:
            top = frames["top"]
            spoilt = {"blank": lambda: top * 0 + 99 * self.lit, "small": lambda: top[:128, :128]}
            spoilt["floats"] = lambda: top / np.float32(255)
            spoilt["goes_black"] = lambda: top * (self.tick < 35)
            frames["top"] = spoilt.get(self.fault, lambda: top)()
            if self.fault == "lost_camera":
                del frames["top"]
        return frames

    def conditions(self):
        return [self.tint]

    def switch_lights_off(self):
        self.lit = False

    def arm_mask(self, camera):
        mask = np.zeros(self.frames()[camera].shape[:2], bool)
        mask[ARM] = True
        return mask


def __getattr__(fault):
    if fault.startswith("__"):
        raise AttributeError(fault)
    unit = 180 / np.pi if fault == "degrees" else 1
    switches = {
        "no_cameras": {"cameras": ()},
        "camera:wrist": {"cameras": ("wrist",)},
        "camera:top": {"cameras": ("top",)},
        "overlay": {"overlay": True},
        "randomisation": {"randomised": True},
    }
    return Subject(
        partial(ToyArm, fault),
        switches,
        expert=None if fault == "lost_expert" else lambda observation: GOAL_RAD * unit,
        rated_limits_rad=LIMITS_RAD,
        predicates=("reached",),
        cameras=2,
        every_check_applies=fault != "normalised",
        image_px=224,
        joint_targets=True,
        tracking_rad=(0.025, 0.05),
    )


def unlike_the_twin():
    """Normalised actions and a 128 px frame, and no promise about either."""
    env = ToyArm("small")
    env.action_space = gym.spaces.Box(-1, 1, (2,))
    return env
