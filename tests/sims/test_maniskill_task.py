"""Stock ManiSkill tasks, with their own renderer, hooks and rebuilt scenes."""

import numpy as np
import pytest

import pytest_simgate as simgate
from pytest_simgate.sims.stress import Stress
from tests.sims.plain_loop import assert_same_as_plain_loop, random_actions

pytest.importorskip("mani_skill")

import gymnasium as gym
import torch
from mani_skill.envs.tasks.tabletop.pick_cube import PickCubeEnv
from mani_skill.utils.wrappers.flatten import FlattenRGBDObservationWrapper

SMALL = {"obs_mode": "rgb", "sensor_configs": {"width": 64, "height": 64}}
WRIST = {**SMALL, "robot_uids": "panda_wristcam"}


@pytest.fixture(scope="module")
def pick():
    """Alive throughout, so that SAPIEN compiles its shaders once."""
    return simgate.Task("mani_skill.envs:PickCube-v1", env_kwargs=WRIST)


def assert_plain(task, env):
    def reset(seed):
        return env.reset(seed=seed, options={"reconfigure": True})[0]

    actions = random_actions(env.action_space.low, env.action_space.high, 6).astype(np.float32)
    assert_same_as_plain_loop(task, reset, env.step, actions, chunk=3)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("PickCube-v1", WRIST),
        ("PegInsertionSide-v1", {**SMALL, "obs_mode": "rgb+depth+segmentation"}),  # rebuilds
        ("PushT-v1", {"obs_mode": "state"}),
        ("PushCube-v1", {**SMALL, "enable_shadow": True}),
    ],
)
def test_observations_equal_the_plain_loops(pick, name, options):
    task = simgate.Task(f"mani_skill.envs:{name}", env_kwargs=options)
    assert pick.simulator.engine.shortcuts and task.simulator.engine.shortcuts
    assert_plain(task, gym.make(name, **options))


def test_frames_are_drawn_only_when_read(pick, monkeypatch):
    draws, core = [], pick.simulator.env.unwrapped
    capture = core.capture_sensor_data
    monkeypatch.setattr(core, "capture_sensor_data", lambda: draws.append(1) or capture())

    simgate.run_episode(pick, lambda _: np.zeros((10, 8)), 0, max_ticks=30)
    assert not draws
    simgate.run_episode(pick, lambda seen: np.zeros((10, 8 + 0 * len(seen.raw))), 0, max_ticks=30)
    assert len(draws) == 3 * 2

    def one_camera(seen):
        return np.zeros((10, 8 + 0 * len(seen.images["hand_camera"])))

    simgate.run_episode(pick, one_camera, 0, max_ticks=30)
    assert len(draws) == 3 * 2 + 3


def test_an_episode_forgets_those_before_it():
    task = simgate.Task("mani_skill.envs:PickCube-v1", env_kwargs={"render_backend": "none"})
    strikes = np.repeat(random_actions(-np.ones(8), np.ones(8), 5), 10, axis=0)

    def states(seeds):
        return {s: simgate.run_episode(task, lambda _: strikes, s).states.tobytes() for s in seeds}

    assert states(range(6)) == states(range(5, -1, -1))


class Scored(PickCubeEnv):
    """Its reward reads the frames, and it counts its own hook's calls."""

    def _initialize_episode(self, env_idx, options):
        super()._initialize_episode(env_idx, options)
        self.hooked = 0

    def _after_control_step(self):
        self.hooked += 1

    def compute_normalized_dense_reward(self, obs, action, info):
        brightness = obs["sensor_data"]["base_camera"]["rgb"].float().mean()
        return (brightness + self.hooked + info["elapsed_steps"]).reshape(1)


class Grainy(PickCubeEnv):
    """Each drawing advances a generator, so skipping one would change the next."""

    def _get_obs_sensor_data(self, apply_texture_transforms=True):
        seen = super()._get_obs_sensor_data(apply_texture_transforms)
        seen["base_camera"]["rgb"][0, 0, 0] = int(self._episode_rng.randint(255))
        return seen


def test_a_reward_that_reads_frames_and_hooks_gets_them(pick):
    assert_plain(simgate.Task(Scored, env_kwargs=SMALL), Scored(**SMALL))


def test_the_shortcut_steps_aside_and_says_so_where_it_would_change_a_frame(pick):
    task = simgate.Task(Grainy, env_kwargs=SMALL)
    with pytest.warns(UserWarning, match="its stock path runs"):
        task.reset(0)
    assert_plain(task, Grainy(**SMALL))


def test_a_feed_reaches_a_flattened_observation(pick):
    task = simgate.Task(
        lambda: FlattenRGBDObservationWrapper(gym.make("PickCube-v1", **WRIST), depth=False)
    )
    task.reset(0)
    plain, fed = (
        task.observe().raw["rgb"],
        simgate.Blackout("hand_camera")(task.observe()).raw["rgb"],
    )
    assert torch.equal(fed[..., :3], plain[..., :3])
    assert plain[..., 3:].any() and not fed[..., 3:].any()


def test_the_mask_is_the_robots_own_pixels(pick):
    pick.reset(0)
    seen = pick.observe()
    frame, mask = seen.images["hand_camera"].astype(int), seen.arm_masks["hand_camera"]
    is_grey = np.ptp(frame, axis=2) < 20  # the table is brown, and the cube red
    assert 0.02 < mask.mean() < 0.3
    assert (is_grey == mask).mean() > 0.99


def test_stress_reaches_physx_and_does_not_outlive_its_episode():
    task = simgate.Task(
        "mani_skill.envs:PushCube-v1",
        env_kwargs={"render_backend": "none", "control_mode": "pd_ee_delta_pos"},
    )
    simulator = task.simulator
    simulator.prepare_stress()

    def slid_m(stress):
        simulator.stress = stress
        task.reset(0)
        cube = simulator.env.unwrapped.obj
        start_m = cube.pose.p[0, 1].item()
        cube.set_linear_velocity(np.array([0, 0.3, 0], np.float32))
        for _ in range(10):
            task.step(np.zeros(4))
        return cube.pose.p[0, 1].item() - start_m

    nominal_m, slippery_m = slid_m(Stress()), slid_m(Stress(mass=3, friction=0.25))
    applied = simulator.applied()
    assert (applied.mass_scale, applied.friction_scale) == pytest.approx((3, 0.25))
    assert slippery_m == pytest.approx(4 * nominal_m, rel=0.2)
    assert slid_m(Stress()) == nominal_m
