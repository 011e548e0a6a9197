"""A plugin that replaces the tasks with copies of the real Lift, each with one fault."""

from functools import cache

import pytest_simgate as simgate
from fixtures.robosuite_tasks.tasks import TASKS
from pytest_simgate.protocols.stress_ladder.ladder import Ladder
from pytest_simgate.protocols.stress_ladder.stressed import Stressed
from pytest_simgate.report import build
from pytest_simgate.sims.engines.mujoco_stress import MujocoWorld
from pytest_simgate.sims.stress import Stress

FAULTY_SEED = 3
LIFT, LADDER, SEEN = TASKS[0], Ladder(), set()
SOUND, real_run = simgate.stress_ladder(**LIFT, seeds=[50]), Stressed.run
sound_run = cache(lambda seed, stress: real_run(SOUND, seed, stress))  # shared by the copies


def planted_run(protocol, seed, asked):
    fault, is_mild = protocol.task.name, asked == LADDER.stress("mild", seed)
    at_fault = seed == FAULTY_SEED and asked == LADDER.stress("moderate", seed)
    again = (fault, seed, asked) in SEEN
    SEEN.add((fault, seed, asked))
    match fault:
        case "unapplied" if at_fault:
            world = SOUND.task.simulator._world
            world.after_reset = lambda _: MujocoWorld.after_reset(world, Stress(asked.mass))
            episode = real_run(SOUND, seed, asked)
            del world.after_reset
            return episode
        case "unpaired" if at_fault:
            return sound_run(seed + 1, asked)
        case "unrepeatable" if at_fault and again:
            return sound_run(seed, Stress(asked.mass * (1 + 1e-12), asked.friction))
        case "sound" if at_fault and again:
            return real_run(protocol, seed, asked)
        case "unbreakable" if asked == LADDER.control:
            return sound_run(seed, Stress())
        case "clumsy" if seed % 2:
            return sound_run(seed, LADDER.control)
        case "fragile" if is_mild and seed % 2:
            return sound_run(seed, LADDER.control)
        case "borderline" if is_mild and seed < 2:
            return sound_run(seed, LADDER.control)
    return sound_run(seed, asked)


def copy(name, policy):
    task = LIFT["task"].apart()
    task.name = name
    return LIFT | {"task": task, "policy": policy, "policy_name": name}


faults = "unapplied", "unpaired", "unrepeatable", "unbreakable", "clumsy", "fragile", "borderline"
TASKS[:] = [*(copy(name, LIFT["policy"]) for name in faults), copy("sound", "must_be:replaced")]
Stressed.run = planted_run
build.build_reports = lambda *_: ""  # videos are most of the cost
