"""`plain_loop.py TASK CHUNK EPISODES FOLDER`: a user's own loop, seeded so that it repeats."""

import sys
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from work import TASKS, actions_for

from pytest_simgate.sims.environments import find
from pytest_simgate.sims.graphics import graphics_ready

name, chunk, episodes, folder = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4])
with graphics_ready():
    env = find(TASKS[name][0])(**TASKS[name][1])


def reset(seed):
    if hasattr(env, "action_space"):  # without the rebuild, an episode follows those before it
        return env.reset(seed=seed, options={"reconfigure": True})[0]
    env.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
    return env.reset()


reset(0)
for seed in range(episodes):
    cpu_s, wall_s = process_time(), perf_counter()
    observation, actions, queued, is_over = reset(seed), [], [], False
    while not is_over:
        queued = queued or list(actions_for(observation, chunk))
        actions.append(queued.pop(0))
        observation, _, *endings, _ = env.step(actions[-1])
        is_over = any(endings)
    costs = {"cpu_s": process_time() - cpu_s, "wall_s": perf_counter() - wall_s}
    np.savez(folder / f"{seed}.npz", actions=actions, **costs)
