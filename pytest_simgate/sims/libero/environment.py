"""One LIBERO task as a Gymnasium environment, observed as its public datasets were recorded."""

from typing import Any

import gymnasium as gym
import numpy as np
from libero.libero.benchmark import get_benchmark_dict
from libero.libero.envs import OffScreenRenderEnv
from robosuite.utils.transform_utils import quat2axisangle

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.observation import Array

CAMERAS = {"image": "agentview_image", "image2": "robot0_eye_in_hand_image"}
SETTLING_TICKS = 10  # a stored start has its objects in the air
_STAY_OPEN = np.array([0, 0, 0, 0, 0, 0, -1.0])


class LiberoEnv(gym.Env[dict[str, Any], Array]):
    """It states no rate: LIBERO steps at 20 Hz, and datasets of those very steps say 10."""

    action_space = gym.spaces.Box(-1, 1, _STAY_OPEN.shape, np.float32)

    def __init__(self, suite: str, index: int, image_px: int) -> None:
        benchmark = get_benchmark_dict()[suite]()
        self.instruction = benchmark.get_task(index).language
        self._starts = benchmark.get_task_init_states(index)
        self._libero = OffScreenRenderEnv(
            bddl_file_name=benchmark.get_task_bddl_file_path(index),
            camera_heights=image_px,
            camera_widths=image_px,
            ignore_done=True,
        )

    @property
    def sim(self) -> Any:
        return self._libero.sim

    @property
    def model(self) -> Any:
        return self.sim.model._model

    @property
    def data(self) -> Any:
        return self.sim.data._data

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed not in range(len(self._starts)):
            raise SetupError(
                f"LIBERO stores {len(self._starts)} starts for a task, so seed {seed} would repeat "
                f"one: use seeds=range({len(self._starts)})"
            )
        self._libero.seed(seed)  # a start does not hold where the furniture stands
        self._libero.reset()
        self._libero.set_init_state(self._starts[seed])
        for _ in range(SETTLING_TICKS):
            observation = self._libero.step(_STAY_OPEN)[0]
        return _as_recorded(observation), {}

    def step(self, action: Array) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, success, _ = self._libero.step(action)
        return _as_recorded(observation), reward, success, False, {"is_success": bool(success)}


def _as_recorded(observation: dict[str, Array]) -> dict[str, Any]:
    """Frames turned by 180°, and the hand's position, its axis and angle, and the two fingers."""
    turn = quat2axisangle(observation["robot0_eef_quat"].copy())
    hand = observation["robot0_eef_pos"], turn, observation["robot0_gripper_qpos"]
    return {
        "pixels": {name: observation[key][::-1, ::-1].copy() for name, key in CAMERAS.items()},
        "agent_pos": np.concatenate(hand),
    }
