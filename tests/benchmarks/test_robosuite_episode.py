"""The scripted controllers' episodes, played through our simulator and through stock robosuite."""

from time import process_time

import numpy as np
import pytest

pytest.importorskip("robosuite")

import robosuite

from fixtures.robosuite_tasks.tasks import TASKS
from pytest_simgate.rollout.episode import run_episode
from pytest_simgate.rollout.policies.load import load_policy

SEEDS = range(6)


class Stock:
    """Default settings but for the cameras, so each reset rebuilds the model."""

    def __init__(self, name):
        self.env = robosuite.make(
            name, robots="Panda", has_offscreen_renderer=False, use_camera_obs=False, seed=0
        )
        place = self.env._reset_internal
        self.env._reset_internal = lambda: (self.reseed(self.seed), place())

    def reseed(self, seed):
        self.env.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state

    def replay(self, seed, actions):
        """Return the states, and the CPU seconds of the reset and of the steps."""
        self.seed = seed
        self.reseed(0)  # the model is built from seed 0 and the objects are placed from `seed`
        started = process_time()
        self.env.reset()
        reset_s, data = process_time() - started, self.env.sim.data._data
        states = [np.concatenate([data.qpos, data.qvel])]
        for action in actions:
            self.env.step(action)
            states.append(np.concatenate([data.qpos, data.qvel]))
        return np.array(states), reset_s, process_time() - started - reset_s


def playback(actions):
    remaining = iter(actions)
    return lambda observation: next(remaining)


def measure(task):
    ours, stock = task["task"], Stock(task["task"].env_kwargs["task"])
    policy = load_policy(task["policy"])
    stock.replay(0, run_episode(ours, policy, 0, max_ticks=3).actions)  # loads compiled code
    costs_s = []
    for seed in SEEDS:
        actions = run_episode(ours, policy, seed).actions
        started = process_time()  # neither side pays for the policy
        episode = run_episode(ours, playback(actions), seed, max_ticks=len(actions))
        ours_s = process_time() - started
        states, reset_s, steps_s = stock.replay(seed, actions)
        assert states.tobytes() == episode.states[:, : states.shape[1]].tobytes()
        costs_s.append((ours_s, reset_s + steps_s, steps_s))
    return dict(zip(("ours", "baseline", "baseline_steps"), 1e3 * np.mean(costs_s, 0), strict=True))


def test_robosuite_episode(publish):
    costs_ms = {task["policy_name"]: measure(task) for task in TASKS}
    ratios = {name: cost["baseline"] / cost["ours"] for name, cost in costs_ms.items()}
    worst = min(ratios, key=ratios.get)
    publish(
        "robosuite_episode",
        ours=costs_ms[worst]["ours"],
        baseline=costs_ms[worst]["baseline"],
        unit=f"CPU ms per episode, worst task ({worst})",
        tasks=costs_ms,
    )
