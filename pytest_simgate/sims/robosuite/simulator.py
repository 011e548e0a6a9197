"""One robosuite environment, reused for any number of episodes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import mujoco
import numpy as np
import robosuite

from pytest_simgate.errors import DesignError, unknown
from pytest_simgate.rollout.observation import Array, Frames, Observation
from pytest_simgate.sims.robosuite.camera import Camera
from pytest_simgate.sims.robosuite.fast_step import FastStep, why_not_covered
from pytest_simgate.sims.robosuite.stress import Applied, Stress, StressedWorld

_FIXED_OPTIONS = {
    "seed": 0,  # some tasks draw at build time: Lift, the size of its cube
    "hard_reset": False,
    "ignore_done": True,
    "has_renderer": False,
    "has_offscreen_renderer": False,
    "use_camera_obs": False,
}


class RobosuiteSimulator:
    """A robosuite task whose episodes depend on the seed and on `stress` alone.

    An episode is over once the task's own success check has held for `hold_ticks` in a row.
    A policy finds robosuite's observations in `facts`, and upright frames of `cameras` in
    `images`. `objects` names the bodies whose mass is scaled, by default all that move. Other
    keywords go to `robosuite.make`.
    """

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
        if task not in robosuite.ALL_ENVIRONMENTS:
            raise unknown("robosuite task", task, robosuite.ALL_ENVIRONMENTS)
        for robot in [robots] if isinstance(robots, str) else robots:
            if robot not in robosuite.ALL_ROBOTS:
                raise unknown("robot", robot, robosuite.ALL_ROBOTS)
        if fixed := sorted(options.keys() & _FIXED_OPTIONS.keys()):
            raise DesignError(
                f"leave out {', '.join(fixed)}: RobosuiteSimulator seeds, resets and renders "
                "the task itself. For frames, pass cameras=[...]"
            )
        if hold_ticks < 1:
            raise DesignError(f"hold_ticks must be at least 1, not {hold_ticks}")
        self.env = robosuite.make(task, robots=robots, **_FIXED_OPTIONS, **options)
        self.stress = Stress()  # takes effect at the next reset
        self._task, self._hold_ticks, self._image_px = task, hold_ticks, image_px
        self._model, self._data = self.env.sim.model._model, self.env.sim.data._data
        self._cameras = [self._known_camera(name) for name in cameras]
        self._action_limits = np.column_stack(self.env.action_spec)
        self._world = StressedWorld(self.env, objects)
        # Some resets move a body in the model itself, where qpos does not show it: Door's frame.
        self._placed = (self._model.body_parentid == 0) & (self._model.body_jntnum == 0)
        self._fast_step: FastStep | None = None
        self._facts: dict[str, Any] = {}
        self._ticks_held = 0

    @property
    def stock_reason(self) -> str | None:
        """Why robosuite's own step runs, or None where the fast one does."""
        return why_not_covered(self.env)

    @property
    def success(self) -> bool:
        return self._ticks_held >= self._hold_ticks

    def applied(self) -> Applied:
        return self._world.applied()

    def reset(self, seed: int) -> None:
        self._world.apply(self.stress)
        # In place: the placement samplers hold this generator, so a new one would not reach them.
        self.env.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        self._facts = self.env.reset()
        self._fast_step = None if self.stock_reason else FastStep(self.env)
        self._ticks_held = 0

    def observe(self) -> Observation:
        return Observation(
            joints_rad=self._facts["robot0_joint_pos"],
            images=Frames({name: partial(self._draw, self._data, name) for name in self._cameras}),
            facts={**self._facts, "action_limits": self._action_limits},
            task=self._task,
        )

    def step(self, action: Array) -> bool:
        if action.shape != (self.env.action_dim,) or not np.isfinite(action).all():
            raise DesignError(
                f"{self._task} takes actions of {self.env.action_dim} finite numbers, "
                f"but the policy gave {action}"
            )
        self._facts = self._fast_step(action) if self._fast_step else self.env.step(action)[0]
        # MuJoCo answers a blow-up by resetting itself, which would read as a failed task.
        if self._data.warning.number.any():
            kind = mujoco.mjtWarning(int(self._data.warning.number.argmax())).name
            raise FloatingPointError(f"MuJoCo broke down ({kind}) under {self.stress}")
        self._world.watch_contacts()
        self._ticks_held = self._ticks_held + 1 if self.env._check_success() else 0
        return self.success

    def state(self) -> Array:
        """qpos, qvel, then the positions and orientations of the bodies fixed to the world."""
        model, data, placed = self._model, self._data, self._placed
        poses = model.body_pos[placed].ravel(), model.body_quat[placed].ravel()
        return np.concatenate([data.qpos, data.qvel, *poses])

    def replay(self, states: Iterable[Array], camera: str = "frontview") -> Iterator[Array]:
        """Draw saved states. Any running episode is over: reset before the next step."""
        model, placed = self._model, self._placed
        camera, data = self._known_camera(camera), mujoco.MjData(model)
        self.reset(0)  # hides robosuite's marker sites
        for state in states:
            if state.shape != self.state().shape:
                raise DesignError(f"these states are not of {self._task} with this robot")
            data.qpos, _, positions, orientations = np.split(
                state, np.cumsum([model.nq, model.nv, 3 * placed.sum()])
            )
            model.body_pos[placed] = positions.reshape(-1, 3)
            model.body_quat[placed] = orientations.reshape(-1, 4)
            mujoco.mj_forward(model, data)
            yield self._draw(data, camera)

    @cached_property
    def _camera(self) -> Camera:
        return Camera(self._model, self._image_px)

    def _draw(self, data: mujoco.MjData, camera: str) -> Array:
        return self._camera.draw(data, camera)

    def _known_camera(self, name: str) -> str:
        if name not in self.env.sim.model.camera_names:
            raise unknown("camera", name, self.env.sim.model.camera_names)
        return name
