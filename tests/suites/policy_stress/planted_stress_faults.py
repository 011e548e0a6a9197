"""A plugin that replaces the tasks with copies of the real Lift, each with one fault."""

from dataclasses import replace
from functools import cache

from fixtures.robosuite_tasks import rig
from fixtures.robosuite_tasks.ladder import CONTROL_SCALES, scales
from fixtures.robosuite_tasks.tasks import TASKS
from pytest_simgate.report import build
from pytest_simgate.rollout.policies.load import load_policy
from pytest_simgate.sims.robosuite import Stress, stress

FAULTY_SEED = 3
LIFT, SIMULATOR = TASKS["lift"], rig._simulator("lift")
SOUND = rig.Rig("lift", load_policy(LIFT.policy))
sound_run = cache(SOUND.run)  # the copies share their sound episodes


class PlantedRig:
    def __init__(self, name, policy):
        self.fault, self.seen = name, set()

    def run(self, seed, *asked):
        at_fault = seed == FAULTY_SEED and asked == scales("moderate", seed)
        again = (seed, asked) in self.seen
        self.seen.add((seed, asked))
        match self.fault:
            case "unapplied" if at_fault:
                SIMULATOR._world.apply = lambda _: stress.StressedWorld.apply(
                    SIMULATOR._world, Stress(mass=asked[0])
                )
                outcome = SOUND.run(seed, *asked)
                del SIMULATOR._world.apply
                return outcome
            case "unpaired" if at_fault:
                return SOUND.run(seed + 1, *asked)
            case "unrepeatable" if at_fault and again:
                return SOUND.run(seed, asked[0] * (1 + 1e-12), asked[1])
            case "sound" if at_fault and again:
                return SOUND.run(seed, *asked)
            case "unbreakable" if asked == CONTROL_SCALES:
                return sound_run(seed, 1, 1)
            case "clumsy" if seed % 2:
                return sound_run(seed, *CONTROL_SCALES)
            case "fragile" if asked == scales("mild", seed) and seed % 2:
                return sound_run(seed, *CONTROL_SCALES)
            case "borderline" if asked == scales("mild", seed) and seed < 2:
                return sound_run(seed, *CONTROL_SCALES)
        return sound_run(seed, *asked)


faults = "unapplied", "unpaired", "unrepeatable", "unbreakable", "clumsy", "fragile", "borderline"
TASKS.clear()
TASKS.update(dict.fromkeys(faults, LIFT), sound=replace(LIFT, policy="must_be:replaced"))
rig.Rig = PlantedRig
build.build_reports = lambda *_: ""  # videos are most of the cost
