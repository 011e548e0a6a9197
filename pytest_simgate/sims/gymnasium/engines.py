"""What Gymnasium's interface leaves out, read from whichever engine is underneath.

Each answer is None where it cannot be known, and the checks that need it then do not apply.
"""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from pytest_simgate.rollout.observation import Array

JOINT_KEYS = ("joints_rad", "qpos", "joint_pos")


class Engine:
    """A plain environment, which may offer any of these as members of its own."""

    def __init__(self, env: Any) -> None:
        self.env, self.core = env, env.unwrapped

    def horizon(self) -> int | None:
        return self.env.spec and self.env.spec.max_episode_steps

    def joint_limits_rad(self) -> Array | None:
        """A row of low and high for each joint."""
        limits = getattr(self.core, "joint_limits_rad", None)
        return None if limits is None else np.asarray(limits)

    def joints_rad(self, observed: Mapping[str, Array]) -> Array | None:
        named = {path.rpartition("/")[2]: value for path, value in observed.items()}
        return next((named[key] for key in JOINT_KEYS if key in named), None)

    def physical_state(self) -> Array | None:
        return self._own("physical_state")

    def conditions(self) -> Array | None:
        """The numbers that domain randomisation may move."""
        return self._own("conditions")

    def arm_mask(self, camera: str) -> Array | None:
        return self._own("arm_mask", camera)

    def switch_lights_off(self) -> bool:
        """Leave only the ambient light, and say whether that was possible."""
        self._own("switch_lights_off")
        return hasattr(self.core, "switch_lights_off")

    def unbatched(self, value: Any) -> Array:
        return np.array(value)  # a copy, since an environment may write into its buffers again

    def _own(self, method: str, *arguments: str) -> Array | None:
        found = getattr(self.core, method, None)
        return None if found is None else np.array(found(*arguments))


class ManiSkill(Engine):
    def horizon(self) -> int | None:
        from mani_skill.utils.gym_utils import find_max_episode_steps_value

        return find_max_episode_steps_value(self.env)  # its own wrapper hides it from the spec

    def joint_limits_rad(self) -> Array | None:
        return self.unbatched(self._robot.qlimits) if self._robot else None

    def joints_rad(self, observed: Mapping[str, Array]) -> Array | None:
        return self.unbatched(self._robot.qpos) if self._robot else None

    def physical_state(self) -> Array:
        return self.unbatched(self.core.get_state())

    def conditions(self) -> Array:
        from pytest_simgate.sims.gymnasium.sapien_scene import conditions

        return conditions(self.core.scene.sub_scenes[0])

    def arm_mask(self, camera: str) -> Array | None:
        if camera not in self.core.scene.sensors or not self._robot:
            return None
        seen = self.core.scene.sensors[camera].get_obs(position=False, segmentation=True)
        links = [link.per_scene_id.item() for link in self._robot.links]
        return np.isin(self.unbatched(seen["segmentation"])[..., 0], links)

    def switch_lights_off(self) -> bool:
        from pytest_simgate.sims.gymnasium.sapien_scene import switch_lights_off

        switch_lights_off(self.core.scene.sub_scenes[0])
        return True

    def unbatched(self, value: Any) -> Array:
        is_batch = hasattr(value, "cpu") and value.ndim
        return value[0].cpu().numpy().copy() if is_batch else np.array(value)

    @property
    def _robot(self) -> Any:
        return getattr(self.core.agent, "robot", None)  # a team of robots has none


class MuJoCo(Engine):
    """Gymnasium's own MuJoCo environments. The joints are those that an actuator drives."""

    @property
    def _physics(self) -> Any:
        return self.core

    def joint_limits_rad(self) -> Array:
        return self._physics.model.jnt_range[self._driven]

    def joints_rad(self, observed: Mapping[str, Array]) -> Array:
        return self._physics.data.qpos[self._physics.model.jnt_qposadr[self._driven]]

    def physical_state(self) -> Array:
        return np.concatenate([self._physics.data.qpos, self._physics.data.qvel])

    def conditions(self) -> Array:
        model = self._physics.model
        looks = (model.light_diffuse, model.light_dir, model.cam_fovy, model.geom_rgba)
        physics = (model.geom_size, model.geom_friction, model.body_mass)
        return np.hstack([each.ravel() for each in (*looks, *physics)])

    def switch_lights_off(self) -> bool:
        model = self._physics.model
        model.light_diffuse[:] = model.light_specular[:] = 0
        model.vis.headlight.diffuse[:] = model.vis.headlight.specular[:] = 0
        return True

    @property
    def _driven(self) -> Array:
        model = self._physics.model
        return model.actuator_trnid[model.actuator_trntype == 0, 0]  # 0 is mjTRN_JOINT


class Robosuite(MuJoCo):
    @property
    def _physics(self) -> Any:
        return self.core.sim  # a hard reset replaces it

    def horizon(self) -> int | None:
        return super().horizon() or self.core.horizon


_ENGINES = (
    ("mani_skill.envs.sapien_env", "BaseEnv", ManiSkill),
    ("robosuite.environments.base", "MujocoEnv", Robosuite),
    ("gymnasium.envs.mujoco.mujoco_env", "MujocoEnv", MuJoCo),
)


def engine_of(env: Any) -> Engine:
    """Looks only at modules that are loaded already, so that no engine is needed for another."""
    for module, base, engine in _ENGINES:
        if module in sys.modules and isinstance(env.unwrapped, getattr(sys.modules[module], base)):
            return engine(env)
    return Engine(env)
