"""MuJoCo's frames, drawn only when read, against the same environments in a plain loop."""

import sys
from contextlib import suppress
from copy import deepcopy

import numpy as np
import pytest

import pytest_simgate as simgate
from pytest_simgate.sims.engines.undrawn import Drawing
from tests.sims.plain_loop import assert_same_as_plain_loop, random_actions

pytest.importorskip("mujoco")

import cv2
import gymnasium as gym
import mujoco

SCENE = """<mujoco><option gravity="0 0 0" timestep="0.02"/>
<visual><quality offsamples="0"/></visual>
<asset><texture name="t" type="2d" builtin="checker" width="8" height="8" rgb2="0 0 1"/>
<material name="m" texture="t"/></asset>
<worldbody><light pos="0 0 3" castshadow="false"/><geom type="plane" size="2 2 1" material="m"/>
<camera name="top" pos="0 0 3"/><camera name="side" pos="0 -3 0.5" xyaxes="1 0 0 0 0 1"/>
<body pos="0 0 0.5"><joint name="x" type="slide" axis="1 0 0"/><geom size="0.3" mass="0.01"/></body>
</worldbody><actuator><motor joint="x"/></actuator></mujoco>"""
LATE_TICK = 10  # past the few ticks on which a task is first tried
ACTIONS = random_actions([-1], [1], 12)


@pytest.fixture(autouse=True)
def headless(monkeypatch):
    """MuJoCo chose its backend when another test imported it."""
    from mujoco.egl import GLContext

    monkeypatch.setattr(sys.modules[mujoco.Renderer.__module__].gl_context, "GLContext", GLContext)


class Puck(gym.Env):
    """`late(env, frame)` runs from LATE_TICK on, once the frames are asked for."""

    action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, late=lambda env, frame: 0):
        self.model = mujoco.MjModel.from_xml_string(SCENE)
        self.data, self.late = mujoco.MjData(self.model), late
        self.renderer = mujoco.Renderer(self.model, 24, 32)
        self.texture = self.model.tex_data.copy()

    def look(self, camera):
        self.renderer.update_scene(self.data, camera)
        return self.renderer.render()

    def observed(self):
        self.renderer.enable_depth_rendering()
        depth = self.look("top") if self.ticks >= LATE_TICK else np.zeros((24, 32), "f")
        self.renderer.disable_depth_rendering()
        return {"top": self.look("top")[::-1].copy(), "side": self.look("side"), "depth": depth}

    def paint(self, texture):
        self.model.tex_data[:] = texture
        self.renderer._gl_context.make_current()
        mujoco.mjr_uploadTexture(self.model, self.renderer._mjr_context, 0)

    def reset(self, seed=None, options=None):
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos, self.ticks, self.model.geom_rgba[1] = seed / 10, 0, (1, 0, 0, 1)
        self.paint(self.texture)
        mujoco.mj_forward(self.model, self.data)
        return self.observed(), {}

    def step(self, action):
        self.data.ctrl, self.ticks = action, self.ticks + 1
        mujoco.mj_step(self.model, self.data)
        observed = self.observed()
        reward = self.late(self, observed["top"]) if self.ticks >= LATE_TICK else 0
        return observed, float(reward or 0), False, False, {}


def move_on(env, frame):
    env.data.qpos += 0.3
    env.model.geom_rgba[1, 1] += 0.3
    mujoco.mj_forward(env.model, env.data)


def renew(env, frame):
    env.renderer.close()
    env.renderer = mujoco.Renderer(env.model, 24, 32)


def catch_its_own(env, frame):
    with suppress(KeyError):
        return {}["absent"]


LATE = {
    "closes its renderer": renew,
    "catches an error of its own": catch_its_own,
    "rewards its pixels": lambda env, frame: (frame / 255).mean(),
    "writes into its frame": lambda env, frame: frame.__setitem__(slice(4), 7),
    "moves on after drawing": move_on,
    "changes a texture": lambda env, frame: env.paint(env.texture // env.ticks),
}


def assert_plain(build, **options):
    task, env = simgate.Task(build), build()
    assert_same_as_plain_loop(task, lambda s: env.reset(seed=s)[0], env.step, ACTIONS, **options)
    return task.simulator.engine.shortcuts


@pytest.mark.parametrize("late", LATE)
def test_an_environment_that_does_more_late_in_an_episode(late):
    assert assert_plain(lambda: Puck(LATE[late]), chunk=3)


def guarded(env, frame):
    try:
        return cv2.mean(frame)[0]
    except cv2.error:
        return 0


def reads_the_buffer(env, frame):
    rgb, renderer = np.zeros((24, 32, 3), np.uint8), env.renderer
    renderer._gl_context.make_current()
    mujoco.mjr_readPixels(rgb, None, renderer._rect, renderer._mjr_context)
    return rgb.mean()


@pytest.mark.parametrize("late", [lambda env, frame: cv2.mean(frame)[0], guarded, reads_the_buffer])
def test_native_code_late_in_an_episode_gets_the_stock_path(late):
    with pytest.warns(UserWarning, match="stock path runs"):
        assert not assert_plain(lambda: Puck(late), chunk=3)


def test_a_true_error_is_raised_and_costs_no_shortcut():
    task = simgate.Task(lambda: Puck(lambda *_: 1 / 0), max_ticks=12)
    for seed in range(4):
        with pytest.raises(ZeroDivisionError):
            simgate.run_episode(task, lambda _: ACTIONS, seed)
    assert task.simulator.engine.shortcuts


class Delayed(gym.ObservationWrapper):
    def reset(self, **options):
        self.last = None
        return super().reset(**options)

    def observation(self, observation):
        shown, self.last = self.last or observation, deepcopy(observation)
        return shown


def test_a_wrapper_may_hand_over_an_earlier_ticks_frame():
    assert assert_plain(lambda: Delayed(Puck()), chunk=3)


def test_only_the_camera_that_is_read_is_drawn(monkeypatch):
    task, paints, paint = simgate.Task(Puck, max_ticks=9), [], mujoco.mjr_render
    task.reset(0)
    monkeypatch.setattr(mujoco, "mjr_render", lambda *given: paints.append(paint(*given)))
    simgate.run_episode(task, lambda seen: np.zeros((3, seen.images["side"].ndim // 3)), 0)
    assert len(paints) == 3


def test_a_write_reaches_a_view_and_not_a_copy():
    frame = Drawing(lambda: np.zeros((2, 2))).part(np.empty((2, 2)), lambda answer: answer)
    copy, view = frame.copy(), frame[::-1]
    frame[0, 0] = 1
    assert (np.sum(copy), view[1, 0], isinstance(copy, np.ndarray)) == (0, 1, True)
