"""The one episode loop."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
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


class Plan:
    """The policy's queued actions, refilled from a fresh observation when they run out."""

    def __init__(self, simulator: Simulator, policy: Policy, feeds: Sequence[Feed]) -> None:
        self.simulator, self._policy, self._feeds = simulator, policy, feeds
        self._queued: deque[Array] = deque()
        self.tick = 0
        self.chunks: dict[int, Array] = {}
        self.replan_s: list[float] = []

    def next_action(self) -> Array:
        if not self._queued:
            started_s = perf_counter()
            observation = self.simulator.observe()
            for feed in self._feeds:
                observation = feed(observation)
            self.chunks[self.tick] = np.array(self._policy(observation), ndmin=2)
            self._queued.extend(self.chunks[self.tick])
            self.replan_s.append(perf_counter() - started_s)
        return self._queued.popleft()

    def discard(self) -> None:
        """Drop the queued actions, with any that the policy queues behind its own `discard()`."""
        self._queued.clear()
        if hasattr(self._policy, "discard"):
            self._policy.discard()


# Stands between policy and simulator, and gives each tick's action. It may have `reset(seed)`.
Supervisor = Callable[[Plan], Array]


@dataclass(frozen=True)
class Episode:
    states: Array  # one more row than actions: the first is the state at reset
    actions: Array
    replan_s: Sequence[float]  # wall time of each replan: rendering, feeds and inference
    chunks: Mapping[int, Array] = field(default_factory=dict)  # the policy's answers, by tick

    @property
    def trace(self) -> dict[str, Array]:
        """The arrays for `record.trace`."""
        return {"states": self.states, "actions": self.actions}


def run_episode(
    simulator: Simulator,
    policy: Policy,
    seed: int,
    *,
    max_ticks: int,
    feeds: Sequence[Feed] = (),
    supervisor: Supervisor = Plan.next_action,
) -> Episode:
    """Run one episode, asking the policy again whenever its last chunk is used up."""
    simulator.reset(seed)
    for part in (policy, *feeds, supervisor):
        if hasattr(part, "reset"):
            part.reset(seed)
    plan = Plan(simulator, policy, feeds)
    states, actions = [simulator.state()], []
    for tick in range(max_ticks):
        plan.tick = tick
        action = supervisor(plan)
        actions.append(action)
        over = simulator.step(action)
        states.append(simulator.state())
        if over:
            break
    return Episode(np.array(states), np.array(actions), plan.replan_s, plan.chunks)
