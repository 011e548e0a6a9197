"""What a user's own loop sees, to hold a Task's observations against byte for byte."""

from copy import deepcopy

import numpy as np

import pytest_simgate as simgate
from pytest_simgate.rollout import trees


def as_bytes(observation):
    """Every container's and leaf's type, and each leaf's dtype, shape and bytes."""
    if isinstance(observation, dict):
        return type(observation), [(key, as_bytes(each)) for key, each in observation.items()]
    array = trees.as_array(observation)
    return type(observation), array.dtype, array.shape, array.tobytes()


def assert_same_as_plain_loop(task, reset, step, actions, *, chunk=1, seeds=(3, 4)):
    """`reset(seed)` gives an observation, and `step(action)` one with its reward."""
    for seed in seeds:
        expected, total = [as_bytes(reset(seed))], 0.0
        for action in deepcopy(actions):
            observation, reward = step(action)[:2]
            expected.append(as_bytes(observation))
            total += float(reward)

        seen, chunks = [], iter(np.split(actions, len(actions) // chunk))

        def policy(observation, seen=seen, chunks=chunks):
            seen.append(as_bytes(observation.raw))
            return next(chunks)

        episode = simgate.run_episode(task, policy, seed, max_ticks=len(actions))
        assert [*seen, as_bytes(task.observe().raw)] == expected[::chunk]
        assert (episode.metrics["return"], episode.metrics["ticks"]) == (total, len(actions))
    assert expected[0] != expected[-1]


def random_actions(low, high, ticks):
    return np.random.default_rng(0).uniform(low, high, (ticks, len(low)))
