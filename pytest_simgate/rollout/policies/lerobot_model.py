"""A checkpoint with its own processors, called as `lerobot-eval` calls it. It needs LeRobot 0.7."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from lerobot.configs import PreTrainedConfig
from lerobot.envs import prepare_canonical_observation
from lerobot.policies import make_policy, make_pre_post_processors
from lerobot.processor import (
    bind_relative_anchor,
    policy_output_to_transition,
    transition_to_policy_action,
)
from lerobot.utils.import_utils import register_third_party_plugins
from lerobot.utils.random_utils import set_seed

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.observation import Array
from pytest_simgate.rollout.policies.checkpoint import folder_of
from pytest_simgate.rollout.policies.spec import PolicySpec

Inputs = dict[str, Any]  # of one tick, by the policy's keys, with the text under "task"
Noise = int | list[Array]  # an episode's seed, and then the states of torch's generators
Question = tuple[list[Inputs], Noise]  # the last few ticks, oldest first


class LeRobotModel:
    def __init__(self, spec: PolicySpec) -> None:
        # The number of threads moves the last bits, so it must not follow the number of workers.
        if not spec.batch and "OMP_NUM_THREADS" not in os.environ:
            torch.set_num_threads(1)
        register_third_party_plugins()
        folder = folder_of(spec)
        overrides = [f"--device={spec.device}"] if spec.device else []
        self._config = config = PreTrainedConfig.from_pretrained(folder, cli_overrides=overrides)
        config.pretrained_path = folder
        if spec.chunk and hasattr(config, "n_action_steps"):
            config.n_action_steps = min(config.n_action_steps, spec.chunk)
        own_features = SimpleNamespace(features=config.input_features, features_map={})
        # LeRobot only logs the weights that a checkpoint lacks, and leaves them random.
        with patch("lerobot.policies.pretrained.log_model_loading_keys") as logged:
            self._policy = make_policy(config, env_cfg=own_features).eval()
        if missing := sorted(key for call in logged.call_args_list for key in call.args[0]):
            raise SetupError(
                f"{folder} lacks {len(missing)} of its policy's weights, such as {missing[0]}: "
                "run it with the LeRobot that trained it, or save it again"
            )
        self._before, self._after = make_pre_post_processors(
            config,
            pretrained_path=folder,
            preprocessor_overrides={
                "device_processor": {"device": str(config.device)},
                "rename_observations_processor": {"rename_map": {}},
            },
        )
        bind_relative_anchor(self._policy, self._before)
        self._device = torch.device(config.device)
        self._generators = [torch.default_generator]
        if self._device.type == "cuda":
            self._generators.append(torch.cuda.default_generators[self._device.index or 0])

    def action_reach(self) -> Array | None:
        """The largest size of each entry of an action in training, where it was saved."""
        for step in self._after.steps:
            ends = [step.state_dict().get(f"action.{end}") for end in ("min", "max")]
            if all(end is not None and end.ndim == 1 for end in ends):
                return torch.stack(ends).abs().amax(0).float().cpu().numpy()
        return None

    def begin(self, seed: int) -> None:
        set_seed(seed % 2**32)
        self._forget()

    def act(self, inputs: Inputs) -> Array:
        """One tick, with the policy keeping its own state."""
        return self._select(self._batch([inputs]))[0]

    def discard(self) -> None:
        self._policy.drop_queued_actions()

    def answer(self, questions: Sequence[Question]) -> list[tuple[Array, Noise]]:
        """Each row's whole chunk, from that row alone."""
        self._forget()
        *earlier, batch = zip(*(ticks for ticks, _ in questions), strict=True)
        noises = [noise for _, noise in questions]
        with self._sampling_from(noises), self._inferring():
            for rows in earlier:  # with an action waiting, the policy only notes what it sees
                self._policy._queues["action"].append(None)
                self._policy.select_action(self._batch(rows))
            seen = self._batch(batch)
            actions = [self._select(seen)]
            while self._policy.count_queued_actions():
                actions.append(self._select(seen))
        return list(zip(np.stack(actions, axis=1), noises, strict=True))

    def ticks_needed(self, inputs: Inputs) -> int | None:
        """How many last ticks `answer` must see to give what `act` gives, or None if it cannot.

        Shown over two chunks, on variations of these inputs.
        """
        needed = self._config.n_obs_steps
        if any(tick <= -needed for tick in self._config.observation_delta_indices or ()):
            return None
        if needed > 1 and "action" not in getattr(self._policy, "_queues", ()):
            return None
        self.begin(0)
        actions = [self.act(_varied(inputs, 0))]
        chunk_ticks = self._policy.count_queued_actions() + 1
        actions += (self.act(_varied(inputs, tick)) for tick in range(1, chunk_ticks + 1))
        chunks, noise = list[Array](), self._seeded(0)
        for last in (0, chunk_ticks):
            ticks = [_varied(inputs, max(tick, 0)) for tick in range(last + 1 - needed, last + 1)]
            ((chunk, noise),) = self.answer([(ticks, noise)])
            chunks.extend(chunk)
        return needed if np.array_equal(chunks[: len(actions)], actions, equal_nan=True) else None

    def _forget(self) -> None:
        for part in (self._policy, self._before, self._after):
            part.reset()

    def _batch(self, rows: Sequence[Inputs]) -> dict[str, Any]:
        arrays = {key: np.stack([row[key] for row in rows]) for key in rows[0] if key != "task"}
        batch = prepare_canonical_observation(arrays) | {"task": [row["task"] for row in rows]}
        with self._inferring():
            return self._before(batch)

    def _select(self, batch: dict[str, Any]) -> Array:
        with self._inferring():
            output = policy_output_to_transition(self._policy.select_action(dict(batch)))
            return self._after(transition_to_policy_action(output)).float().cpu().numpy()

    @contextmanager
    def _inferring(self) -> Iterator[None]:
        with (
            torch.inference_mode(),
            torch.autocast(self._device.type, enabled=self._config.use_amp),
        ):
            yield

    @contextmanager
    def _sampling_from(self, noises: list[Any]) -> Iterator[None]:
        """Each row draws as it would alone, and `noises` is left holding where each has got to."""
        noises[:] = (self._seeded(each) if isinstance(each, int) else each for each in noises)
        if len(noises) == 1:
            self._restore(noises[0])
            yield
            noises[0] = self._saved()
            return
        with ExitStack() as patched:
            for name in ("rand", "randn", "rand_like", "randn_like", "normal"):
                by_row = partial(self._draw_by_row, getattr(torch, name), noises)
                patched.enter_context(patch.object(torch, name, by_row))
            yield

    def _draw_by_row(
        self, draw: Callable[..., Any], noises: list[Any], *arguments: Any, **keywords: Any
    ) -> Any:
        """Any other way of sampling follows the slot, and the batch's own check refuses it."""
        whole = draw(*arguments, **keywords)
        is_normal = draw.__name__ == "normal"
        if whole.shape[:1] != (len(noises),) or (is_normal and "size" not in keywords):
            return whole
        spread = [keywords.get("mean", 0), keywords.get("std", 1)] if is_normal else []
        fill = (
            torch.Tensor.uniform_
            if draw.__name__ in ("rand", "rand_like")
            else torch.Tensor.normal_
        )
        for slot, row in enumerate(whole):
            self._restore(noises[slot])
            fill(row, *(arguments or spread if is_normal else ()))
            noises[slot] = self._saved()
        return whole

    def _seeded(self, seed: int) -> Noise:
        set_seed(seed % 2**32)
        return self._saved()

    def _saved(self) -> list[Array]:
        return [each.get_state().numpy() for each in self._generators]

    def _restore(self, states: list[Array]) -> None:
        for generator, state in zip(self._generators, states, strict=True):
            generator.set_state(torch.tensor(state))


def _varied(inputs: Inputs, tick: int) -> Inputs:
    def vary(value: Any) -> Any:
        if isinstance(value, str):
            return value
        if value.dtype == np.uint8:
            return value + np.uint8(37 * tick % 256)
        return value + np.float32(np.sin(tick) / 10) * (1 + np.abs(value))

    return {key: vary(value) for key, value in inputs.items()}
