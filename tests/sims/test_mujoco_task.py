"""robosuite and Gymnasium's MuJoCo tasks, with their own renderers."""

import numpy as np
import pytest

import pytest_simgate as simgate
from pytest_simgate.sims.environments import make_robosuite
from pytest_simgate.sims.stress import Stress
from tests.sims.plain_loop import assert_same_as_plain_loop, random_actions

pytest.importorskip("robosuite")

import gymnasium as gym

BLIND = {"use_camera_obs": False, "has_offscreen_renderer": False}
WRIST = {"camera_names": ["robot0_eye_in_hand"], "camera_heights": 48, "camera_widths": 64}
ACTIONS = random_actions(-np.ones(7), np.ones(7), 6)


def seeding(env, core=None):
    def reset(seed):
        (core or env).rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        return env.reset()

    return reset


@pytest.mark.parametrize(("hz", "is_fast"), [(20, True), (30, False)])
def test_robosuites_observations_equal_the_plain_loops(hz, is_fast):
    options = {**BLIND, "control_freq": hz, "reward_shaping": True}
    task, env = (
        simgate.Task("robosuite:Lift", env_kwargs=options),
        make_robosuite("Lift", **options),
    )
    assert_same_as_plain_loop(task, seeding(env), env.step, ACTIONS)
    assert (task.simulator.engine.stock_reason is None) == is_fast


def test_so_do_its_frames_with_two_tasks_in_one_process():
    options = {**WRIST, "hard_reset": False, "seed": 0}
    task, env = (
        simgate.Task("robosuite:Lift", env_kwargs=options),
        make_robosuite("Lift", **options),
    )
    task.reset(0)

    def reset(seed):
        env.sim._render_context_offscreen.gl_ctx.make_current()
        return seeding(env)(seed)

    assert_same_as_plain_loop(task, reset, env.step, ACTIONS[:2])


def test_the_gym_wrapper_is_seeded_whichever_process_builds_it():
    from robosuite.wrappers import GymWrapper

    def build():
        return GymWrapper(make_robosuite("Lift", **BLIND, hard_reset=False, horizon=6))

    one, other = simgate.Task(build), simgate.Task(build)
    plain = GymWrapper(make_robosuite("Lift", **BLIND, hard_reset=False, seed=0))
    reset = seeding(plain, plain.unwrapped)
    for task in (one, other):
        assert_same_as_plain_loop(task, lambda seed: reset(seed)[0], plain.step, ACTIONS)
    assert one.simulator.truncated and not one.simulator.terminated
    assert simgate.run_episode(one, lambda _: ACTIONS, 0).metrics["success"] is False


def test_robosuites_mask_lies_on_the_gripper_and_disturbs_no_frame():
    task = simgate.Task("robosuite:Lift", env_kwargs=WRIST)  # rebuilt at each reset

    def frames(masks):
        seen = []

        def policy(observation):
            seen.append(observation.images["robot0_eye_in_hand"])
            if masks is not None:
                masks.append(observation.arm_masks["robot0_eye_in_hand"])
            return ACTIONS[0]

        simgate.run_episode(task, policy, 0, max_ticks=2)
        return np.array(seen)

    plain = frames(None)
    assert np.array_equal(frames(masks := []), plain)
    assert masks[0][24:].mean() > 0.05 and not masks[0][:12].any()  # upright: fingers at the bottom


def hopper(flip=False):
    env = gym.make("Hopper-v5", render_mode="rgb_array", width=64, height=64)
    env = gym.wrappers.AddRenderObservation(env, render_only=False)
    flipped = lambda seen: {**seen, "pixels": seen["pixels"][::-1]}  # noqa: E731
    return gym.wrappers.TransformObservation(env, flipped, env.observation_space) if flip else env


def test_gymnasiums_mask_is_of_the_frame_or_else_empty():
    task = simgate.Task(hopper)
    task.reset(0)
    seen = task.observe()
    red, _, blue = seen.images["pixels"].astype(int).transpose(2, 0, 1)
    mask = seen.arm_masks["pixels"]
    assert mask.any() and (red - blue)[mask].mean() > 3 * abs(red - blue)[~mask].mean()

    upside_down = simgate.Task(hopper, env_kwargs={"flip": True})
    upside_down.reset(0)
    assert not upside_down.observe().arm_masks["pixels"].any()


def test_stress_on_a_robot_with_no_objects_scales_the_robot():
    task = simgate.Task("HalfCheetah-v5", max_ticks=20)
    plain = simgate.run_episode(task, lambda _: np.ones(6), 0).states
    task.simulator.prepare_stress()
    task.simulator.stress = Stress(mass=2, friction=0.5)
    assert not np.array_equal(simgate.run_episode(task, lambda _: np.ones(6), 0).states, plain)
    applied = task.simulator.applied()
    assert (applied.mass_kg, applied.friction_scale) == pytest.approx((2 * 14, 0.5))
    task.simulator.stress = Stress()
    assert np.array_equal(simgate.run_episode(task, lambda _: np.ones(6), 0).states, plain)
