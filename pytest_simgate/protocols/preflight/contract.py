"""Does the environment keep Gymnasium's contract, and say how the task went?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pytest_simgate.protocols.preflight.bench import (
    MAX_TICKS,
    Bench,
    frames_of,
    watch,
)
from pytest_simgate.protocols.preflight.probe import Facts, Probe, under
from pytest_simgate.rollout.drivers import Idle
from pytest_simgate.rollout.episode import Policy, run_episode


class BuildsAndSteps(Probe):
    """The environment builds, resets and steps, and its state stays finite."""

    def measure(self, bench: Bench) -> Facts:
        simulator = bench.build()
        episode = run_episode(simulator, Idle(), bench.seed, max_ticks=bench.whole_ticks)
        return {
            "actions": episode.actions.shape[1],
            "cameras": len(frames_of(simulator)),
            "finite": np.isfinite(episode.states).all(),
        }

    def describe(self, facts: Facts) -> str:
        return f"actions: {facts['actions']}, cameras: {facts['cameras']}"

    def problems(self, facts: Facts) -> Iterator[str]:
        if not facts["finite"]:
            yield (
                "The state holds NaN or infinity. Likely cause: bodies overlap at reset, or the "
                "time step is too long. Remedy: move them apart, or add substeps."
            )


class TruncatesAtItsHorizon(Probe):
    """An episode in which nothing is done is truncated, exactly at the declared horizon."""

    needs = f"an idle episode that lasts to a horizon of at most {MAX_TICKS} steps"

    def measure(self, bench: Bench) -> Facts:
        simulator = bench.use(bench.blind)
        horizon = simulator.engine.horizon() or 0
        if horizon > MAX_TICKS or (not horizon and bench.subject.task.declared_max_ticks):
            return {}
        limit = horizon + 1 if horizon else MAX_TICKS
        steps = len(run_episode(simulator, Idle(), bench.seed, max_ticks=limit).actions)
        if simulator.terminated and not simulator.truncated and steps != horizon:
            return {}
        return {"declared": horizon, "steps": steps, "truncated": simulator.truncated}

    def describe(self, facts: Facts) -> str:
        ending = "truncated" if facts["truncated"] else "not truncated"
        return f"{ending} at step {facts['steps']}, horizon {facts['declared'] or 'not declared'}"

    def problems(self, facts: Facts) -> Iterator[str]:
        if not facts["truncated"] and facts["steps"] == facts["declared"]:
            yield (
                "The time limit is reported as `terminated`, so a time-out looks like the task's "
                "own ending. Likely cause: a wrapper passes on the old `done` flag. "
                "Remedy: turn its limit off and wrap it in TimeLimit."
            )
        elif not facts["truncated"] or facts["declared"] not in (0, facts["steps"]):
            yield (
                "The episode is not truncated at a declared horizon. Likely cause: no time limit, "
                "or two that disagree. Remedy: register it with one max_episode_steps."
            )


class ReportsPredicates(Probe):
    """Every step's `info` has `success` and the task's intermediate predicates."""

    def measure(self, bench: Bench) -> Facts:
        simulator = bench.use(bench.blind)
        _, infos = watch(simulator, Idle(), bench.seed, 10, lambda: simulator.info)
        always = [
            name
            for name in infos[-1]
            if all(name in info and info[name].size == 1 for info in infos[1:])
        ]
        if bench.success(simulator) is not None and (
            "is_success" in always or bench.subject.task.success_rule
        ):
            always.append("success")
        names = dict.fromkeys(["success", *bench.subject.predicates, *always])
        return {f"has/{name}": name in always for name in names}

    def describe(self, facts: Facts) -> str:
        return ", ".join(name for name, has in under("has", facts).items() if has) or "none"

    def problems(self, facts: Facts) -> Iterator[str]:
        if missing := [name for name, has in under("has", facts).items() if not has]:
            yield (
                f"`info` lacks {', '.join(missing)} on some step. Likely cause: the outcome shows "
                "only in the reward, or only at the end. Remedy: add it to `info` in a wrapper, "
                "or give Task(success=...)."
            )


@dataclass(frozen=True)
class DoingNothingFails(Probe):
    """A policy that does nothing never succeeds, at any step."""

    episodes: int
    needs = "`success` in `info`"

    def measure(self, bench: Bench) -> Facts:
        outcomes = _successes(bench, Idle(), self.episodes)
        return {"successes": sum(map(any, outcomes))} if any(outcomes) else {}

    def describe(self, facts: Facts) -> str:
        return f"{facts['successes']} successes in {self.episodes} episodes"

    def problems(self, facts: Facts) -> Iterator[str]:
        if facts["successes"]:
            yield (
                "Doing nothing succeeds. Likely cause: the goal can spawn where the object or "
                "hand already is. Remedy: keep them apart at reset, or tighten the test."
            )


@dataclass(frozen=True)
class ExpertSolvesIt(Probe):
    """A scripted expert ends its episodes in success, so the task can be solved."""

    episodes: int
    at_least: int
    needs = "a scripted expert"

    def measure(self, bench: Bench) -> Facts:
        if not bench.subject.expert:
            return {}
        outcomes = _successes(bench, bench.subject.expert, self.episodes)
        return {"successes": sum(any(steps[-1:]) for steps in outcomes)}

    def describe(self, facts: Facts) -> str:
        return f"{facts['successes']} successes in {self.episodes} episodes"

    def problems(self, facts: Facts) -> Iterator[str]:
        if facts["successes"] < self.at_least:
            yield (
                f"The expert needs {self.at_least} successes. Likely cause: collision shapes that "
                "fill the gripper's gap, too little friction, or a success test that cannot be "
                "met. Remedy: follow the predicates through one episode to the first that fails."
            )


def _successes(bench: Bench, policy: Policy, episodes: int) -> list[list[bool]]:
    """For each episode, the success flag at each tick that has one."""
    simulator = bench.use(bench.blind)
    ticks, outcomes = min(bench.subject.task.declared_max_ticks or MAX_TICKS, MAX_TICKS), []
    for seed in range(bench.seed, bench.seed + episodes):
        _, flags = watch(
            simulator, policy, seed, ticks, lambda: bench.success(simulator), at_reset=False
        )
        outcomes.append([each for each in flags if each is not None])
    return outcomes
