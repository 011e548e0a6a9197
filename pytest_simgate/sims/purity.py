"""Shows, on the task itself, that an episode follows from its seed and its actions alone."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from pytest_simgate.digests import array_sha256
from pytest_simgate.errors import SetupError
from pytest_simgate.rollout import trees
from pytest_simgate.rollout.drivers import Clumsy, Idle, action_limits
from pytest_simgate.rollout.episode import ActionQueue, Simulator, run_episode
from pytest_simgate.rollout.observation import Array, Observation

TICKS, CHUNK_TICKS = 8, 4
SEEDS_TRIED = 8

_UNSEEDED = (
    "Draw every random number from the seed that `reset` is given (in Gymnasium, "
    "`super().reset(seed=seed)` and then `self.np_random`), and clear all that an episode leaves "
    "behind. For an environment that you cannot edit, do that in Task(start=...)"
)


def prove_pure(
    name: str, simulator: Simulator, other_build: Callable[[], Simulator] | None
) -> None:
    """Stop the run unless seeds repeat and differ. A shortcut that changes a bit is turned off."""
    engine = getattr(simulator, "engine", None)
    shortcuts: set[str] = engine.shortcuts if engine else set()
    offered = sorted(shortcuts)
    shortcuts.clear()
    expected = _fingerprint(simulator, 0)
    if not (offered and _hold(offered, shortcuts, simulator, expected)):
        if _fingerprint(simulator, 0) != expected:
            raise SetupError(f"{name} gives another episode when a seed is run again. {_UNSEEDED}")
        for shortcut in offered:
            if len(offered) == 1 or not _hold([shortcut], shortcuts, simulator, expected):
                warnings.warn(
                    f"simgate: {shortcut} changes what {name} gives, so its stock path runs",
                    stacklevel=1,
                )
    if all(_fingerprint(simulator, seed) == expected for seed in range(1, SEEDS_TRIED)):
        raise SetupError(
            f"{name} gives the same episode on seeds 0–{SEEDS_TRIED - 1}, so many episodes would "
            "count as one. Draw the start from the seed, or pick a stored start by it with "
            "Task(start=lambda env, seed: ...)"
        )
    if _fingerprint(simulator, 0) != expected:
        raise SetupError(f"{name} remembers the episodes before a seed's own. {_UNSEEDED}")
    if other_build and _fingerprint(_taking(shortcuts, other_build()), 0) != expected:
        raise SetupError(
            f"{name} gives another episode each time it is built, so workers would not pair. "
            "Fix the seed that it is built with, and any camera that is aimed as it is built, in "
            "env_kwargs or in the function that builds it"
        )
    if other_build and _fingerprint(simulator, 0) != expected:
        raise SetupError(
            f"{name} changes when a second one is built. Give each its own renderer and state"
        )


def _taking(shortcuts: set[str], simulator: Any) -> Simulator:
    simulator.engine.shortcuts &= shortcuts
    return simulator


def _hold(tried: list[str], in_use: set[str], simulator: Simulator, expected: list[str]) -> bool:
    """Take up these shortcuts, and keep them if they change no bit."""
    in_use.update(tried)
    with suppress(Exception):  # the stock path has just run, so a shortcut is to blame
        if _fingerprint(simulator, 0) == expected:
            return True
    in_use.difference_update(tried)
    return False


def _fingerprint(simulator: Simulator, seed: int) -> list[str]:
    """Of a short episode with the same gentle actions for every seed, and all that it showed."""
    seen: list[str] = []
    driver = Clumsy(Idle())
    driver.reset(0)

    def look(observation: Observation) -> None:
        tree = observation.raw if observation.source else dict(observation.images)
        arrays = (trees.as_array(leaf) for _, leaf in trees.leaves(tree))
        seen.extend(array_sha256(each) for each in arrays if not each.dtype.hasobject)

    def act(observation: Observation) -> Array:
        look(observation)
        return driver(observation)[:CHUNK_TICKS]

    def note_outcome() -> None:
        seen.append(repr(getattr(simulator, "reward", None)))
        with suppress(SetupError):  # not a yes or no, which the task's own rule may allow for
            seen.append(repr(getattr(simulator, "success", None)))

    def noting_first(queue: ActionQueue) -> Array:
        if queue.tick:
            note_outcome()
        return queue.next_action()

    simulator_ticks = TICKS if _states_its_actions(simulator, seed) else 0
    episode = run_episode(simulator, act, seed, max_ticks=simulator_ticks, supervisor=noting_first)
    look(simulator.observe())
    return [*seen, array_sha256(np.asarray(episode.states))]


def _states_its_actions(simulator: Simulator, seed: int) -> bool:
    if hasattr(simulator, "engine"):
        return True
    simulator.reset(seed)
    return action_limits(simulator.observe()) is not None
