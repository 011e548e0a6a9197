"""The same episodes as pytest cases, with videos and a report."""

import os
from time import process_time

from work import TASKS

import pytest_simgate as simgate

env, env_kwargs = TASKS[os.environ["TASK"]]
task = simgate.Task(env, env_kwargs=env_kwargs)
exp = simgate.Experiment("stock", seeds=range(50), arms=["ours"], policies=["mine"], film=task.film)


@exp.episodes
def test_episode(case, record, user_policy):
    record.episode(simgate.run_episode(task, user_policy("mine"), case.seed))
    record(cpu_so_far_s=process_time())


@exp.gate
def test_episodes_ran(results):
    assert min(results.sample("ticks", arm="ours").values) >= 1
