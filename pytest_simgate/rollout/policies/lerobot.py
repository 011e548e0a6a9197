"""`lerobot:PATH`: a checkpoint that answers whole chunks, so the ticks between draw nothing."""

from collections import deque
from functools import cached_property
from typing import Any

import numpy as np

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.observation import Array, Observation
from pytest_simgate.rollout.policies.checkpoint import read_checkpoint
from pytest_simgate.rollout.policies.contract import PolicyInput
from pytest_simgate.rollout.policies.host import model_of
from pytest_simgate.rollout.policies.hosted import Hosted
from pytest_simgate.rollout.policies.lerobot_inputs import inputs_of, spec_for
from pytest_simgate.rollout.policies.spec import PolicySpec


class LeRobotPolicy:
    """Holds an episode's history, queue and noise, so that the model itself holds nothing."""

    def __init__(self, spec: PolicySpec) -> None:
        self._spec, self.checkpoint = spec, read_checkpoint(spec)
        self._model: Any = Hosted(spec) if spec.is_hosted else model_of(spec)
        self._ticks_needed: int | None = None  # None is every tick, with the model's own state
        self._is_tried = False
        self._seen: list[dict[str, Any]] = []
        self._queued: deque[Array] = deque()

    @property
    def is_stateless(self) -> bool:
        return self._ticks_needed is not None

    @cached_property
    def _reach(self) -> Array | None:
        return self._model.action_reach()

    def spec_for(self, observation: Observation) -> PolicySpec:
        return spec_for(self._spec, self.checkpoint, self._reach, observation)

    def begin(self, seed: int) -> None:
        self._noise: Any = seed
        self._is_begun = False
        self._seen.clear()
        self._queued.clear()

    def ask(self, observation: PolicyInput) -> object:
        inputs = inputs_of(self._spec, self.checkpoint, observation)
        if not self._is_tried:
            self._try_chunks(inputs)
        if (needed := self._ticks_needed) is None:
            if not self._is_begun:
                self._model.begin(self._noise)
                self._is_begun = True
            return self._model.act(inputs)
        self._seen = [*(self._seen or [inputs] * needed), inputs][-needed:]
        if not self._queued:
            text = [observation.task] if self._spec.is_hosted else []
            ((chunk, self._noise),) = self._model.answer([(self._seen, self._noise)], *text)
            self._queued.extend(chunk)
        # The last few go out one at a time, since the next chunk rests on what they lead to.
        count = max(len(self._queued) - (needed - 1), 1)
        return np.array([self._queued.popleft() for _ in range(count)])

    def _try_chunks(self, inputs: dict[str, Any]) -> None:
        self._ticks_needed = self._model.ticks_needed(inputs)
        if self._spec.batch and self._ticks_needed is None:
            raise SetupError(
                f"{self.checkpoint.folder} remembers more than its last observations, as temporal "
                "ensembling does, so workers cannot share it: leave batch= out"
            )
        self._is_tried = True

    def discard(self) -> None:
        """The ticks that were skipped are unknown, so the history starts again too."""
        self._seen.clear()
        self._queued.clear()
        if self._is_begun:
            self._model.discard()

    def close(self) -> None:
        if self._spec.is_hosted:
            self._model.close()
