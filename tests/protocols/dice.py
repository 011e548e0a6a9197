"""A task that is one throw of a die, and policies that win it at a given rate."""

import random
import time

import numpy as np

import pytest_simgate as simgate


class Die:
    max_ticks = 1

    def __init__(self, name, step_s=0):
        self._name, self._step_s = name, step_s

    def reset(self, seed):
        self._luck, self.success = random.Random(f"{self._name} {seed}").random(), False

    def observe(self):
        return simgate.Observation(self.state(), {}, task=self._name)

    def step(self, action):
        time.sleep(self._step_s)
        self.success = bool(self._luck < action[0])
        return True

    def state(self):
        return np.array([self._luck])


def tasks(names, **options):
    return [simgate.Task(Die, env_kwargs={"name": name, **options}, name=name) for name in names]


def load(rate="0.8", **by_task):
    return lambda observation: [float(by_task.get(observation.task, rate))]
