"""Meta-World, whose `reset` ignores its seed."""

from collections.abc import Mapping
from typing import Any

from pytest_simgate.sims.engines.base import Start
from pytest_simgate.sims.engines.mujoco import MuJoCo


class MetaWorld(MuJoCo):
    """A seed draws its start as the benchmark draws its 50, so that starts never run out."""

    is_seeded = True
    _has_task = False

    def reset(self, seed: int, start: Start | None) -> tuple[Any, Mapping[str, Any]]:
        if start is None:
            self._stop_choosing_stored_starts()
            self.core._freeze_rand_vec, self.core.seeded_rand_vec = False, True
        self.core.seed(seed)
        return super().reset(seed, start)

    def _stop_choosing_stored_starts(self) -> None:
        if self._has_task:
            return
        self.env.reset()  # a wrapper's first choice also says whether the goal is shown
        self._has_task, layer = True, self.env
        while layer is not self.core:
            if "sample_tasks_on_reset" in vars(layer):
                layer.sample_tasks_on_reset = False
            layer = layer.env

    def horizon(self) -> int:
        return super().horizon() or self.core.max_path_length
