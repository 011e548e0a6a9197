"""What Gymnasium's interface leaves out, supplied by whichever engine is underneath."""

import importlib
import sys
from typing import Any

from pytest_simgate.sims.engines.base import Engine, core_of

# An environment's base class, and the engine for it. The first match counts.
_ENGINES = (
    ("mani_skill.envs.sapien_env:BaseEnv", "maniskill:ManiSkill"),
    ("robosuite.environments.base:MujocoEnv", "robosuite:Robosuite"),
    ("metaworld.sawyer_xyz_env:SawyerXYZEnv", "metaworld:MetaWorld"),
)


def engine_of(env: Any) -> Engine:
    """Looks only at modules that are loaded already, so that no engine is needed for another."""
    for base, engine in _ENGINES:
        module, _, name = base.partition(":")
        if module in sys.modules and isinstance(core_of(env), getattr(sys.modules[module], name)):
            module, _, name = engine.partition(":")
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)(env)
    if "mujoco" in sys.modules:
        from pytest_simgate.sims.engines.mujoco import MuJoCo, physics_of

        if physics_of(core_of(env)):
            return MuJoCo(env)
    return Engine(env)
