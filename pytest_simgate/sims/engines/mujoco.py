"""Any environment on MuJoCo, dm_control's included. The robot is what actuators move."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import mujoco
import numpy as np
from scipy.ndimage import binary_dilation

from pytest_simgate.rollout.observation import Array, as_uint8, correlation
from pytest_simgate.sims.engines.base import (
    LATE_DRAWING,
    Engine,
    LateFramesInDoubt,
    Start,
    Transition,
)
from pytest_simgate.sims.engines.mujoco_camera import Camera, View, view_from
from pytest_simgate.sims.engines.mujoco_drawing import LateDrawing
from pytest_simgate.sims.engines.mujoco_stress import MujocoWorld
from pytest_simgate.sims.engines.raised import Raised

PICTURE_PX = (256, 256)
MIN_LIKENESS = 0.7  # the correlation of two drawings of one view, whatever their lighting
_BLOW_UPS = slice(int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADCTRL) + 1)


def physics_of(core: Any) -> tuple[mujoco.MjModel, mujoco.MjData] | None:
    """dm_control's Gymnasium wrappers keep the environment as `_env`, and it wraps its structs."""
    for owner in (core, getattr(getattr(core, "_env", None), "physics", None)):
        model, data = (getattr(owner, name, None) for name in ("model", "data"))
        if isinstance(model := getattr(model, "ptr", model), mujoco.MjModel):
            return model, getattr(data, "ptr", data)
    return None


class MuJoCo(Engine):
    hidden_group: int | None = None  # of geoms, in the environment's own frames

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._camera: Camera | None = None
        self._shows_our_view: dict[str, bool] = {}
        self._late_drawing = LateDrawing(self._claim_opengl)
        self.shortcuts.add(LATE_DRAWING)

    @property
    def physics(self) -> tuple[mujoco.MjModel, mujoco.MjData]:
        """Asked for each time, since a reset may replace both."""
        found = physics_of(self.core)
        assert found is not None
        return found

    def reset(self, seed: int, start: Start | None) -> tuple[Any, Mapping[str, Any]]:
        self._claim_opengl()
        self._late_drawing.start_episode()
        with self._drawing():
            return self._restart(seed, start)

    def _restart(self, seed: int, start: Start | None) -> tuple[Any, Mapping[str, Any]]:
        return super().reset(seed, start)

    @contextmanager
    def _drawing(self, state_before: Array | None = None) -> Iterator[None]:
        """Native code refuses a frame that is put off, and the environment may catch that."""
        is_late, raised = LATE_DRAWING in self.shortcuts, Raised()
        self._late_drawing.oddities = raised.sites
        # Watching is slow, so the steps of a task that draws nothing go unwatched.
        is_watched = self._late_drawing.has_put_off or state_before is None
        try:
            with (
                raised if is_watched else nullcontext(),
                self._late_drawing if is_late else nullcontext(),
            ):
                yield
        except Exception:
            self._weigh(raised.sites, is_late, state_before)
            raise
        self._weigh(raised.sites, is_late, state_before)

    def _weigh(self, oddities: set[str], is_late: bool, state_before: Array | None) -> None:
        if not is_late:
            self.stock_oddities |= oddities
        elif self._late_drawing.has_put_off and (new := oddities - self.stock_oddities):
            raise LateFramesInDoubt(new, state_before)

    def step(self, action: Any) -> Transition:
        self._claim_opengl()
        with self._drawing(self.physical_state()):
            transition = self._advance(action)
        # MuJoCo answers a blow-up by resetting itself, which would read as a failed task.
        if (counts := self.physics[1].warning.number[_BLOW_UPS]).any():
            kind = mujoco.mjtWarning(_BLOW_UPS.start + int(counts.argmax())).name
            raise FloatingPointError(f"MuJoCo broke down ({kind})")
        return transition

    def _advance(self, action: Any) -> Transition:
        return self.env.step(action)

    def _claim_opengl(self) -> None:
        """An environment draws into whichever context is current, which may be another task's."""
        if self._viewer:
            self._viewer.make_context_current()
        elif renderer := getattr(
            getattr(self.core, "sim", None), "_render_context_offscreen", None
        ):
            renderer.gl_ctx.make_current()  # robosuite's

    @property
    def _viewer(self) -> Any:
        """Gymnasium's, once the environment has drawn."""
        return getattr(getattr(self.core, "mujoco_renderer", None), "viewer", None)

    def joint_limits_rad(self) -> Array:
        return self.physics[0].jnt_range[self._driven]

    def joints_rad(self, observation: Any) -> Array:
        model, data = self.physics
        return data.qpos[model.jnt_qposadr[self._driven]]

    def targeted_joints(self) -> Array:
        """A motor's bounds may equal its joint's by chance, so it must also be a position servo."""
        model, alike = self.physics[0], super().targeted_joints()
        is_servo = (model.actuator_biasprm[:, 1] < 0)[self._on_joints]
        return alike[is_servo[alike]]

    def physical_state(self) -> Array:
        data = self.physics[1]
        return np.concatenate([data.qpos, data.qvel])

    def conditions(self) -> Array:
        model = self.physics[0]
        looks = (model.light_diffuse, model.light_dir, model.cam_fovy, model.geom_rgba)
        physics = (model.geom_size, model.geom_friction, model.body_mass)
        return np.hstack([each.ravel() for each in (*looks, *physics)])

    def switch_lights_off(self) -> bool:
        model = self.physics[0]
        model.light_diffuse[:] = model.light_specular[:] = 0
        model.vis.headlight.diffuse[:] = model.vis.headlight.specular[:] = 0
        return True

    def can_mask(self, camera: str) -> bool:
        return super().can_mask(camera) or self._view(camera) is not None

    def arm_mask(self, camera: str, frame: Array) -> Array:
        if super().can_mask(camera):
            return super().arm_mask(camera, frame)
        (model, data), view = self.physics, self._view(camera)
        assert view is not None
        size_px = frame.shape[0], frame.shape[1]
        geoms = self.camera.geoms(data, view, size_px)
        mask = (geoms >= 0) & self.robot_bodies()[model.geom_bodyid[geoms]]
        # A name does not prove that the frame is that camera's, uncropped and upright.
        if mask.any() and not self._shows_our_view.get(camera):
            ours = self.camera.colours(data, view, size_px)
            self._shows_our_view[camera] = _edges_agree(ours, frame, binary_dilation(mask))
        return mask & self._shows_our_view.get(camera, False)

    def picture(self) -> Array:
        model, data = self.physics
        view = self._view("") or view_from(model, 0 if model.ncam else None)
        return self.camera.colours(data, view, PICTURE_PX)

    def draw(self, camera: str, size_px: tuple[int, int]) -> Array:
        model, data = self.physics
        return self.camera.colours(data, view_from(model, model.camera(camera).id), size_px)

    @property
    def camera(self) -> Camera:
        model = self.physics[0]
        if self._camera and self._camera.model is not model:
            self._camera.close()
            self._camera = None
        self._camera = self._camera or Camera(model, self.hidden_group)
        return self._camera

    def _view(self, camera: str) -> View | None:
        """From the model's camera that the name ends in, or else the one that `render` uses."""
        model, name = self.physics[0], camera.rpartition("/")[2].removesuffix("_image")
        if name and (index := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, name)) >= 0:
            return view_from(model, index)
        return self._viewer and self._viewer.cam

    def robot_bodies(self) -> Array:
        """For each body, whether its tree has a joint that an actuator drives."""
        model = self.physics[0]
        return np.isin(model.body_rootid, model.body_rootid[model.jnt_bodyid[self._driven]])

    def world(self, objects: Sequence[str]) -> MujocoWorld:
        model, data = self.physics
        return MujocoWorld(model, data, self.robot_bodies(), objects, as_built=model)

    @property
    def _on_joints(self) -> Array:
        return self.physics[0].actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)

    @property
    def _driven(self) -> Array:
        return self.physics[0].actuator_trnid[self._on_joints, 0]


def _edges_agree(one: Array, other: Array, where: Array) -> bool:
    """Edges, since a floor and a sky look alike however a frame is cropped or turned."""
    edges = [
        np.stack(np.gradient(as_uint8(each).astype(float), axis=(0, 1)))[:, where]
        for each in (one, other)
    ]
    return correlation(*edges) >= MIN_LIKENESS
