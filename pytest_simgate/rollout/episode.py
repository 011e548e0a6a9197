"""The one episode loop."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Protocol

import numpy as np

from pytest_simgate.errors import DesignError
from pytest_simgate.rollout.observation import Array, Observation, settle_frames

# One action or a chunk of them. A policy with memory also has `reset(seed)`.
Policy = Callable[[Observation], Array]
# Changes what the policy is handed, never the simulator. It may also have `reset(seed)`.
Feed = Callable[[Observation], Observation]


class Simulator(Protocol):
    """What the episode loop drives. docs/tasks.md lists the members that it may have as well."""

    def reset(self, seed: int) -> None:
        """Start an episode that depends on the seed alone, not on earlier episodes."""

    def observe(self) -> Observation: ...

    def step(self, action: Array) -> bool:
        """Advance one control tick, and say whether the episode is over."""

    def state(self) -> Array:
        """A fresh flat copy of the physical state."""


def _chunk(answer: Any) -> Array:
    try:
        return np.array(answer, ndmin=2)
    except ValueError:
        raise DesignError(
            f"a policy returns one action or a row for each tick, and nothing else: {answer!r:.200}"
        ) from None


class ActionQueue:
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
            self.chunks[self.tick] = _chunk(self._policy(observation))
            self._queued.extend(self.chunks[self.tick])
            self.replan_s.append(perf_counter() - started_s)
        return self._queued.popleft()

    def discard(self) -> None:
        """Drop the queued actions, with any that the policy queues behind its own `discard()`."""
        self._queued.clear()
        if hasattr(self._policy, "discard"):
            self._policy.discard()


# Stands between policy and simulator, and gives each tick's action. It may have `reset(seed)`.
Supervisor = Callable[[ActionQueue], Array]


@dataclass(frozen=True)
class Episode:
    states: Array  # one more row than actions: the first is the state at reset
    actions: Array
    replan_s: Sequence[float]  # wall time of each replan: rendering, feeds and inference
    chunks: Mapping[int, Array] = field(default_factory=dict)  # the policy's answers, by tick
    metrics: Mapping[str, Any] = field(default_factory=dict)  # what a Task measured
    task: str = ""  # the Task's name

    @property
    def trace(self) -> dict[str, Array]:
        """The arrays for `record.trace`."""
        return {"states": self.states, "actions": self.actions}


def run_episode(
    simulator: Simulator,
    policy: Policy | str,
    seed: int,
    *,
    max_ticks: int | None = None,
    feeds: Sequence[Feed] = (),
    supervisor: Supervisor = ActionQueue.next_action,
) -> Episode:
    """Run one episode, asking the policy again whenever its last chunk is used up.

    `simulator` may be a Task, which brings its own `max_ticks` and fills the episode's `metrics`.
    `policy` may be a spec, which is loaded once per process.
    """
    if isinstance(policy, str):
        from pytest_simgate.rollout.policies.load import shared_policy

        policy = shared_policy(policy)
    if hasattr(policy, "fitted"):
        simulator = policy.fitted(simulator)
    max_ticks = getattr(simulator, "max_ticks", None) if max_ticks is None else max_ticks
    if max_ticks is None:
        raise DesignError("this simulator declares no time limit: give max_ticks")

    settle_frames()
    simulator.reset(seed)
    for part in (policy, *feeds, supervisor):
        if hasattr(part, "reset"):
            part.reset(seed)

    queue = ActionQueue(simulator, policy, feeds)
    states, actions = [simulator.state()], []
    for tick in range(max_ticks):
        queue.tick = tick
        action = supervisor(queue)
        actions.append(action)
        settle_frames()
        over = simulator.step(action)
        states.append(simulator.state())
        if over:
            break
    episode = Episode(np.array(states), np.array(actions), queue.replan_s, queue.chunks)
    return simulator.measured(episode) if hasattr(simulator, "measured") else episode
