"""A stand-in for the twin, rig and encoder, so that the whole wrist screen runs in seconds.

It is loaded as a plugin beside a copy of the suite. PLANT names a policy or a fault.
"""

import itertools
import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from fixtures.so101 import declared, task
from pytest_simgate.report import build
from pytest_simgate.rollout.observation import Frames, Observation

PLANT = os.environ["PLANT"]
SIZE_PX = 64
MASK = np.zeros((SIZE_PX, SIZE_PX), bool)
MASK[32:] = True
STRIPES = np.where(np.arange(SIZE_PX) % 2, 1.0, -1.0)[None, :, None]
REAL_CONTRAST, TWIN_CONTRAST, RIG_LIKE_CONTRAST = 22, 11, 17


def picture(state, contrast):
    """The arm is stripes, whose contrast is all that gives a frame away."""
    clutter = np.random.default_rng(key(state))
    frame = np.full((SIZE_PX, SIZE_PX, 3), 100.0)
    frame[:32, :, 0] += 60 * clutter.uniform(-1, 1)
    frame[:32, :, 1] += 60 * clutter.uniform(-1, 1)
    frame[:32, :, 2] += 60 * clutter.uniform(-1, 1)
    frame[32:] += contrast * STRIPES
    return frame.astype(np.uint8)


def key(state):
    return int(abs(state[:9]).sum() * 1e9)


def contrast_of(frame):
    return frame[-8:].std(axis=1).mean()


class ToyTwin:
    finish = "normal"
    resets = itertools.count()

    def use_arm_finish(self, name):
        self.finish = "normal" if PLANT == "materials do nothing" else name

    def reset(self, seed):
        self.ticks, self.now = 0, np.zeros(16)
        self.now[task.JOINTS_RAD], self.now[task.CUBE_M], _ = task.draw_start(seed)
        self.now[task.ROBOT_TOUCHES] = PLANT == "strikes the cube" and seed == 50
        # A memory that shows only once the task's own first check is over.
        is_late = next(self.resets) > {"remembers": 30, "remembers later": 100}.get(PLANT, np.inf)
        if is_late or (PLANT == "spawns drift" and seed == 50):
            self.now[0] += 1e-9 * next(self.resets)

    def step(self, action):
        self.ticks += 1
        self.now[task.CUBE_XY_M] += action[:2] - self.now[:2] + 1e-3 * (PLANT == "cube slides")
        return self.ticks == 2

    def state(self):
        return self.now.copy()

    def observe_at(self, state):
        self.now = state.copy()
        return self.observe()

    def image(self, camera):
        return picture(self.now, TWIN_CONTRAST if self.finish == "normal" else RIG_LIKE_CONTRAST)

    def observe(self):
        images = Frames({"wrist": lambda: self.image(""), "top": lambda: self.image("")[::-1]})
        facts = {"state": self.state(), "joint_limits_rad": np.tile([-3.0, 3.0], (6, 1))}
        return Observation(
            self.now[:6].copy(), images, {"wrist": MASK & (PLANT != "empty mask")}, facts
        )


def planted_policy(observation):
    """Carries the cube to the goal, falling short by how much it dislikes what it sees."""
    wrist, top = observation.images["wrist"], observation.images["top"]
    state = observation.facts["state"]
    luck = np.random.default_rng(int(abs(state[:6]).sum() * 1e6)).random()
    blur = 1 - contrast_of(wrist) / RIG_LIKE_CONTRAST
    shortfall = {
        "F-instrument": 0,
        "F-null": not top.any(),
        **dict.fromkeys(["F-live", "fake at reset"], not top.any() or 0.8 * blur * luck),
        # Dislikes any wrist but the one it knows, be that more honest or less.
        "inconclusive": not top.any() or 0.8 * (abs(contrast_of(wrist) - TWIN_CONTRAST) > 1),
    }.get(PLANT, not top.any() or not wrist.any())
    reach = (1 - shortfall) * (1 if luck < 0.6 or PLANT == "never fails" else 0.4)
    move = reach * (task.GOAL_M - state[task.CUBE_XY_M])
    return state[:6] + np.array([[*move, 0, 0, 0, 0], [0] * 6])


def rig_footage():
    states = np.random.default_rng(0).random((50, 61, 16))

    def frame(episode, tick):
        odd = PLANT == "odd calibration" and 20 <= episode < 26
        at_rest = tick < 5  # at reset the twin is as good as real
        contrast = 60 if odd else TWIN_CONTRAST if at_rest else REAL_CONTRAST
        contrast += 40 * (at_rest and PLANT == "fake at reset")
        return picture(states[episode, tick], contrast)

    return SimpleNamespace(
        episodes=[SimpleNamespace(states=each, trace={"states": each}) for each in states],
        frame=frame,
    )


def encode(frames):
    arm = 1.2 * contrast_of(frames[0]) * (PLANT != "blur reads as real")
    return np.array([[*frames[0, 0, 0] - 100.0, arm, 400 * frames[0].any()]])


declared.CUBE_TO_MARK.env = ToyTwin
declared.POLICIES.update(dict.fromkeys(declared.POLICIES, planted_policy))
declared.STAND_IN = replace(declared.STAND_IN, load=rig_footage)

build.build_reports = lambda *_: ""  # videos are most of the cost
