"""Turns a spec into a policy that the episode loop can trust."""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Protocol

import numpy as np

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.observation import Array, Frames, Observation
from pytest_simgate.rollout.policies.contract import PolicyInput, checked_actions, policy_input
from pytest_simgate.rollout.policies.errors import PolicyError
from pytest_simgate.rollout.policies.hosted import HostedCallable
from pytest_simgate.rollout.policies.in_process import InProcess
from pytest_simgate.rollout.policies.lerobot import LeRobotPolicy
from pytest_simgate.rollout.policies.servers import OpenpiClient, VlaEvalClient
from pytest_simgate.rollout.policies.spec import PolicySpec, parse_spec
from pytest_simgate.rollout.trees import copied

_SEED_STRIDE = 100_003  # between the seeds of two episodes' first questions


class Backend(Protocol):
    def begin(self, seed: int) -> None: ...

    def ask(self, observation: PolicyInput) -> object: ...

    def discard(self) -> None: ...

    def close(self) -> None: ...


class CheckedPolicy:
    """A policy held to its contract and, unless declared stochastic, to repeating itself.

    Before each episode it is asked its very first question again. Another answer means that it
    samples, or that an earlier episode left state behind.
    """

    def __init__(
        self,
        spec: PolicySpec,
        backend: Backend,
        spec_for: Callable[[Observation], PolicySpec] | None = None,
    ) -> None:
        self.spec, self._backend = spec, backend
        self._spec_for = spec_for or (lambda _: spec)
        self.remembers = getattr(backend, "remembers", True)  # within an episode
        self._seed, self._begun = 0, False
        self._first: tuple[int, Observation, Array] | None = None

    def fitted(self, simulator: Any) -> Any:
        """The simulator, or the version of a Task, that runs at this policy's rate."""
        if hasattr(simulator, "suited_to"):
            simulator = simulator.suited_to([self.spec])
        control_hz = self.spec.rate_hz and getattr(simulator, "control_hz", None)
        if control_hz and not math.isclose(self.spec.rate_hz or 0, control_hz, rel_tol=0.01):
            raise SetupError(
                f"{self.spec.target} was trained at {self.spec.rate_hz:g} Hz, and the task runs at "
                f"{control_hz:g} Hz, so it would move at another speed. Build the task at that "
                f"rate or, if one action is meant to be one step, declare rate_hz={control_hz:g}"
            )
        return simulator

    def reset(self, seed: int) -> None:
        # The episode begins at its first question, so one that is replayed costs nothing here.
        self._seed, self._begun = seed, False

    def __call__(self, observation: Observation) -> Array:
        if self._begun:
            return self._ask(observation, first_step=False)
        is_proven = self._first and getattr(self._backend, "is_stateless", False)
        if not (self.spec.stochastic or is_proven):
            self._check_repeats(observation)
        actions = self._begin(self._seed, observation)
        self._begun = True
        return actions

    def discard(self) -> None:
        if self._begun:
            self._backend.discard()

    def close(self) -> None:
        self._backend.close()

    def _begin(self, seed: int, observation: Observation) -> Array:
        self._backend.begin(seed)
        self._in_force, self._next_seed = self._spec_for(observation), seed * _SEED_STRIDE
        return self._ask(observation, first_step=True)

    def _ask(self, observation: Observation, *, first_step: bool) -> Array:
        self._next_seed += 1
        answer = self._backend.ask(
            policy_input(self._in_force, observation, self._next_seed % 2**32)
        )
        return checked_actions(self._in_force, answer, observation, first_step=first_step)

    def _check_repeats(self, observation: Observation) -> None:
        cause = "it keeps state from an earlier episode, or it samples"
        if self._first is None:
            cause = "it samples, or it keeps state that no reset clears"
            answered = self._begin(self._seed, observation)
            again = self._begin(self._seed, observation)
            self._first = (self._seed, _kept(observation), answered)
        else:
            seed, asked, answered = self._first
            again = self._begin(seed, asked)
        if not np.array_equal(again, answered):
            raise PolicyError(
                f"the policy {self.spec.target} is not deterministic: given the same seed and "
                f"observation it answered differently, so {cause}. Clear state and seed "
                "generators when an episode starts; if it cannot repeat, declare stochastic=true"
            )


@dataclass(frozen=True)
class _KeptSource:
    was_read: Frames
    kept_numbers: Array | None

    def raw(self, handed: Observation) -> object:
        return self.was_read["raw"]

    def numbers(self, handed: Observation) -> Array | None:
        return self.kept_numbers


def _kept(observation: Observation) -> Observation:
    """Copies of what the policy read. The same question reads no more, so no more is drawn."""
    unread = PolicyError(
        "the policy is not deterministic: given the same seed and observation it read other "
        "inputs. Clear its state when an episode starts, or declare stochastic=true"
    )
    images, arm_masks = (
        frames.as_read(unread) if isinstance(frames, Frames) else copied(dict(frames))
        for frames in (observation.images, observation.arm_masks)
    )
    raw = Frames({"raw": lambda: observation.raw})
    if "raw" in vars(observation):
        raw.settle()
    numbers = observation.source.numbers(observation) if observation.source else None
    return Observation(
        observation.joints_rad.copy(),
        images,
        arm_masks,
        {name: copy(value) for name, value in observation.facts.items()},
        observation.task,
        _KeptSource(raw.as_read(unread), numbers),
    )


def load_policy(spec: str | Callable[..., Any]) -> CheckedPolicy:
    """Hold a callable to the contract, or the policy or server that a spec names.

    A wrong shape, a NaN or an infinity makes the case an error. So do likely wrong units: an
    episode's first target is over 0.5 rad outside the joint limits, or over 0.5 rad from the arm
    and four times closer in other units.

    At the start of an episode:

    - In process, `random`, `numpy.random` and torch are seeded with the case's seed, and
      `reset(seed)` or `reset()` is called if there is one.
    - A vla-eval server gets a new connection, and `episode_start` with `{"task": {"seed": seed}}`.
    - An openpi server gets a new connection. Its protocol has no reset and no seed.

    An in-process policy may also have `discard()`, called when a monitor drops queued actions, and
    `close()`.

    A server's connection is direct, with no proxy and no redirect, and answers its pings however
    long a step takes. An answer may be up to 64 MiB. A server that cannot be reached at first stops
    the run. Later, a slow, dead or erroring one makes the case an error, and the next case connects
    afresh. So does a `python=` or `batch=` process that dies.

    Args:
        spec: A spec, a function of one observation, or a class or function that makes one.
    """
    if not isinstance(spec, str):
        declared = PolicySpec(getattr(spec, "__name__", type(spec).__name__))
        return CheckedPolicy(declared, InProcess(declared, spec))
    declared = parse_spec(spec)
    if declared.is_lerobot:
        policy = LeRobotPolicy(declared)
        trained = replace(declared, rate_hz=policy.checkpoint.rate_hz)
        return CheckedPolicy(trained, policy, policy.spec_for)
    if not declared.is_server:
        return CheckedPolicy(
            declared, (HostedCallable if declared.is_hosted else InProcess)(declared)
        )
    client = OpenpiClient(declared) if declared.protocol == "openpi" else VlaEvalClient(declared)
    try:
        client.begin(0)
    except PolicyError as error:
        client.close()
        raise SetupError(f"{error}. Start the server before the run") from None
    return CheckedPolicy(declared, client)


shared_policy = cache(load_policy)
