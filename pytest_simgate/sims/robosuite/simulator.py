"""One robosuite environment, reused for any number of episodes, with cameras drawn when read."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_simgate.errors import DesignError, unknown
from pytest_simgate.rollout.observation import Array, Frames, Observation, settle_frames
from pytest_simgate.sims.environments import make_robosuite
from pytest_simgate.sims.gymnasium.places import OwnObservation
from pytest_simgate.sims.gymnasium.simulator import GymSimulator

if TYPE_CHECKING:
    from pytest_simgate.sims.engines.robosuite import Robosuite

_FIXED_OPTIONS = {
    "seed": 0,  # some tasks draw at build time: Lift, the size of its cube
    "hard_reset": False,
    "ignore_done": True,
    "has_renderer": False,
    "has_offscreen_renderer": False,
    "use_camera_obs": False,
}


class RobosuiteSimulator(GymSimulator):
    """A robosuite task whose episodes depend on the seed and on `stress` alone.

    It builds its model once and keeps only the controller's arithmetic, with the same observations
    and rewards. So it is faster than `Task("robosuite:Lift")`, which keeps robosuite's own resets.
    A policy finds robosuite's observations in `facts`. Set `stress = Stress(mass=3, friction=0.5)`
    before an episode, and read `applied()` after it. If MuJoCo diverges, the case is an error.

    The fast step covers one fixed-base arm under `OSC_POSE` or `OSC_POSITION` with a gripper.
    robosuite's own step runs instead, and `stock_reason` says why, for:

    - a control rate at which robosuite samples its observations in mid-tick, such as 15, 30 or 60
      Hz, or with its window open;
    - other controllers, interpolation, coupled position and orientation, or `lite_physics=False`;
    - two arms, a mobile base, or IIWA and XArm7, whose control frame turns with the first joint;
    - a task with stepping code of its own, or an observable that is delayed or sampled at its own
      rate.

    Args:
        task, robots, options: For `robosuite.make`.
        objects: The bodies whose mass is scaled. By default all that move and are not the robot.
        hold_ticks: An episode is over once the task's own success check has held this long.
        cameras, image_px: The cameras whose upright frames are in `images`, and their size.
    """

    engine: "Robosuite"

    def __init__(
        self,
        task: str,
        robots: str | Sequence[str] = "Panda",
        *,
        objects: Sequence[str] = (),
        hold_ticks: int = 5,
        cameras: Sequence[str] = (),
        image_px: int = 256,
        **options: Any,
    ) -> None:
        if fixed := sorted(options.keys() & _FIXED_OPTIONS.keys()):
            raise DesignError(
                f"leave out {', '.join(fixed)}: RobosuiteSimulator seeds, resets and renders "
                "the task itself. For frames, pass cameras=[...]"
            )
        if hold_ticks < 1:
            raise DesignError(f"hold_ticks must be at least 1, not {hold_ticks}")
        super().__init__(make_robosuite(task, robots=robots, **_FIXED_OPTIONS, **options))
        self.prepare_stress(objects)
        for name in cameras:
            if name not in self.env.sim.model.camera_names:
                raise unknown("camera", name, self.env.sim.model.camera_names)
        self._task, self._hold_ticks = task, hold_ticks
        self._cameras, self._size_px = cameras, (image_px, image_px)
        self._ticks_held = 0

    @property
    def stock_reason(self) -> str | None:
        """Why robosuite's own step runs, or None where the fast one does."""
        return self.engine.stock_reason

    @property
    def success(self) -> bool:
        return self._ticks_held >= self._hold_ticks

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._ticks_held = 0

    def step(self, action: Array) -> bool:
        super().step(action)
        self._ticks_held = self._ticks_held + 1 if super().success else 0
        return self.success

    def observe(self) -> Observation:
        observed = self._observed
        joints_rad = observed["robot0_joint_pos"]
        return Observation(
            joints_rad,
            images=Frames({name: partial(self._image, name) for name in self._cameras}),
            arm_masks=Frames({name: partial(self._mask, name) for name in self._cameras}),
            facts={**observed, "action_limits": self._action_limits},
            task=self._task,
            source=OwnObservation(lambda: observed, {}, joints_rad, ()),
        )

    def observe_at(self, state: Array) -> Observation:
        """What the cameras saw at a recorded state. Reset before stepping again."""
        settle_frames()
        if state.shape != self.state().shape:
            raise DesignError(f"these states are not of {self._task} with this robot")
        (model, data), placed = self.engine.physics, self.engine.placed
        data.qpos, data.qvel, positions, orientations = np.split(
            state, np.cumsum([model.nq, model.nv, 3 * len(placed)])
        )
        model.body_pos[placed] = positions.reshape(-1, 3)
        model.body_quat[placed] = orientations.reshape(-1, 4)
        self.env.sim.forward()
        self._observed = self.env._get_observations(force_update=True)
        return self.observe()

    def _image(self, camera: str) -> Array:
        return self.engine.draw(camera, self._size_px)

    def _mask(self, camera: str) -> Array:
        return self.engine.arm_mask(camera, self._image(camera))
