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
    """What the episode loop drives. Any object with these four methods is one.

    State `joint_limits_rad` (n × 2) in an observation's `facts` if actions are absolute joint
    targets, or else `action_limits` (m × 2). Without either, a policy's units go unchecked, and
    only the start of an episode is shown to repeat. It may also have:

    Attributes:
        success, reward: After each step, for the metrics `success` and `return`.
        max_ticks: The time limit.
        control_hz: For the check of a policy's `rate_hz`, and the speed of videos.
        observe_at: `observe_at(state)` draws any recorded tick without replaying the actions.
        picture: `picture()` gives videos their frames where there is no camera.
        stress, applied: For the stress ladder. See `Stress` and `Applied` in
            `pytest_simgate.sims.stress`.
        arm, tool_m: For the monitor's workspace rule. See `Arm` in
            `pytest_simgate.rollout.monitor.kinematics`.
    """

    def reset(self, seed: int) -> None:
        """Start an episode that depends on the seed alone, not on earlier episodes."""

    def observe(self) -> Observation:
        """What the policy may see now."""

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
    """What `run_episode` returns.

    Attributes:
        states: One more row than `actions`. The first is the state at reset.
        actions: A row for each tick.
        replan_s: The wall time of each question to the policy: rendering, feeds and inference.
        chunks: The policy's answers, by tick.
        metrics, task: What a Task measured, and its name.
    """

    states: Array
    actions: Array
    replan_s: Sequence[float]
    chunks: Mapping[int, Array] = field(default_factory=dict)
    metrics: Mapping[str, Any] = field(default_factory=dict)
    task: str = ""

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

    Args:
        simulator: A Simulator, or a Task, which fills the episode's `metrics`.
        policy: A function of one observation, or a spec, which is loaded once per process.
        seed: Given to `reset` of the simulator, and of the policy, feeds and supervisor that have
            one.
        max_ticks: In place of the simulator's own time limit.
        feeds: Functions from one Observation to another, applied in turn on the way to the policy.
        supervisor: Stands between the policy and the simulator, as a `Supervision` does.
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
