"""The one episode loop."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Protocol

import numpy as np

from pytest_simgate.rollout.observation import Array, Observation

# One action or a chunk of them. A policy with memory also has `reset(seed)`.
Policy = Callable[[Observation], Array]
# Changes what the policy is handed, never the simulator. It may also have `reset(seed)`.
Feed = Callable[[Observation], Observation]


class Simulator(Protocol):
    def reset(self, seed: int) -> None:
        """Start an episode that depends on the seed alone, not on earlier episodes."""

    def observe(self) -> Observation: ...

    def step(self, action: Array) -> bool:
        """Advance one control tick, and say whether the episode is over."""

    def state(self) -> Array:
        """A fresh flat copy of the physical state, enough to render this tick again."""


@dataclass(frozen=True)
class Episode:
    states: Array  # one more row than actions: the first is the state at reset
    actions: Array
    replan_s: Sequence[float]  # wall time of each replan: rendering, feeds and inference

    @property
    def trace(self) -> dict[str, Array]:
        """The arrays for `record.trace`."""
        return {"states": self.states, "actions": self.actions}


def run_episode(
    simulator: Simulator, policy: Policy, seed: int, *, max_ticks: int, feeds: Sequence[Feed] = ()
) -> Episode:
    """Run one episode, asking the policy again whenever its last chunk is used up."""
    simulator.reset(seed)
    for part in (policy, *feeds):
        if hasattr(part, "reset"):
            part.reset(seed)
    states, actions, replan_s = [simulator.state()], [], []
    queued: deque[Array] = deque()
    for _ in range(max_ticks):
        if not queued:
            started_s = perf_counter()
            observation = simulator.observe()
            for feed in feeds:
                observation = feed(observation)
            queued.extend(np.array(policy(observation), ndmin=2))
            replan_s.append(perf_counter() - started_s)
        actions.append(queued.popleft())
        over = simulator.step(actions[-1])
        states.append(simulator.state())
        if over:
            break
    return Episode(np.array(states), np.array(actions), replan_s)
