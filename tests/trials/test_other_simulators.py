"""Simulators whose pins need an environment of their own. `make trials` builds it."""

import numpy as np
import pytest

import pytest_simgate as simgate
from tests.sims.plain_loop import assert_same_as_plain_loop, random_actions


def assert_plain(task, env, reset=None):
    actions = random_actions(env.action_space.low, env.action_space.high, 10)
    reset = reset or (lambda seed: env.reset(seed=seed)[0])
    assert_same_as_plain_loop(task, reset, env.step, actions)


@pytest.mark.parametrize("obs_type", ["state", "pixels", "pixels_agent_pos"])
def test_pusht(obs_type):
    import gymnasium as gym

    task = simgate.Task("gym_pusht:gym_pusht/PushT-v0", env_kwargs={"obs_type": obs_type})
    assert_plain(task, gym.make("gym_pusht:gym_pusht/PushT-v0", obs_type=obs_type))
    states = []
    policy = simgate.load_policy(lambda seen: states.append(seen.state) or np.full((300, 2), 256.0))
    assert simgate.run_episode(task, policy, 0).metrics["success"] is False
    assert len(states[0]) == {"state": 5, "pixels": 0, "pixels_agent_pos": 2}[obs_type]


def test_dm_control():
    task = simgate.Task("shimmy:dm_control/reacher-easy-v0", max_ticks=10)
    task.reset(0)
    import gymnasium as gym

    assert_plain(task, gym.make("dm_control/reacher-easy-v0"))
    assert task.picture().std() > 5


def test_meta_world_starts_as_its_own_benchmark_would_and_never_runs_out():
    import gymnasium as gym
    from metaworld.policies import SawyerPickPlaceV3Policy

    options = {"env_name": "pick-place-v3"}
    task = simgate.Task("metaworld:Meta-World/MT1", env_kwargs=options)
    env = gym.make("Meta-World/MT1", **options)
    env.reset()
    env.get_wrapper_attr("toggle_sample_tasks_on_reset")(False)

    def reset(seed):
        """The way that the benchmark's own tasks set a start."""
        task.reset(seed)
        env.unwrapped._last_rand_vec = task.simulator.env.unwrapped._last_rand_vec
        return env.reset()[0]

    assert_plain(task, env, reset)
    expert = simgate.load_policy(lambda seen: SawyerPickPlaceV3Policy().get_action(seen.state))
    episodes = [simgate.run_episode(task, expert, seed, max_ticks=100) for seed in range(60)]
    assert len({each.states.tobytes() for each in episodes}) == 60
    assert np.mean([each.metrics["success"] for each in episodes]) > 0.9


def test_every_meta_world_task_repeats_a_whole_episode_after_others():
    import metaworld
    from metaworld.policies import ENV_POLICY_MAP

    def build(name):
        env = metaworld.ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE[f"{name}-goal-observable"]()
        return env

    unrepeated = []
    for name, expert in ENV_POLICY_MAP.items():
        one, other = (simgate.Task(build, env_kwargs={"name": name}, max_ticks=60) for _ in "ab")

        def play(task, seed, expert=expert):
            episode = simgate.run_episode(task, lambda seen: expert().get_action(seen.raw), seed)
            return episode.states.tobytes(), episode.metrics

        play(one, 11)
        if play(one, 12) != play(other, 12):
            unrepeated.append(name)
    assert unrepeated == []


def test_stress_leaves_a_start_alone_where_reset_steps_the_physics():
    from pytest_simgate.sims.stress import Stress

    task = simgate.Task("metaworld:Meta-World/MT1", env_kwargs={"env_name": "pick-place-v3"})
    task.simulator.prepare_stress()
    episodes = []
    for stress in (Stress(), Stress(mass=9, friction=0.1), Stress()):
        task.simulator.stress = stress
        episodes.append(simgate.run_episode(task, lambda _: np.ones(4), 0, max_ticks=20).states)
    nominal, stressed, again = episodes
    assert np.array_equal(nominal[0], stressed[0]) and not np.array_equal(nominal, stressed)
    assert np.array_equal(nominal, again)
