"""`env.step` for the usual robosuite arm, several times faster and with the same bits."""

from functools import cache
from typing import Any

import mujoco
import numpy as np
from robosuite import macros
from robosuite.controllers.composite.composite_controller import CompositeController
from robosuite.controllers.parts.arm.osc import OperationalSpaceController
from robosuite.controllers.parts.gripper.simple_grip import SimpleGripController
from robosuite.environments.robot_env import RobotEnv
from robosuite.robots import FixedBaseRobot
from robosuite.utils import observables
from robosuite.utils.transform_utils import axisangle2quat, make_pose, pose_inv, quat2mat

from pytest_simgate.rollout.observation import Array
from pytest_simgate.sims.robosuite.osc import ArmControl

_REPLACED_METHODS = ("step", "_pre_action", "_post_action", "_update_observables")
_USUAL_MODES = ("OSC_POSE", "fixed", "delta", "base", "achieved")


def why_not_covered(env: Any) -> str | None:
    """What about this environment the fast step does not reproduce, if anything."""
    robot = env.robots[0]
    if len(env.robots) > 1 or type(robot) is not FixedBaseRobot or len(robot.arms) > 1:
        return "the robot is not a single arm on a fixed base"
    parts = list(robot.part_controllers.values())
    kinds = [type(part) for part in (robot.composite_controller, *parts)]
    if kinds != [CompositeController, OperationalSpaceController, SimpleGripController]:
        return "the controller is not OSC with a plain gripper"
    arm, gripper = parts
    if arm.interpolator_pos or arm.interpolator_ori or gripper.interpolator or not arm.uncoupling:
        return "the controller interpolates, or couples position and orientation"
    model = env.sim.model._model
    origin = model.site(f"{arm.naming_prefix}{arm.part_name}_center")
    if model.body_weldid[origin.bodyid].any():  # as on IIWA and XArm7, whose first link holds it
        return "the controller's base frame moves with the arm"
    if not env.lite_physics or not macros.ENABLE_NUMBA:
        return "lite_physics or numba is switched off"
    if int(env.control_timestep / env.model_timestep) < 2:
        return "a control tick is a single physics step"
    if not _samples_as_a_tick_ends(env.control_timestep, env.model_timestep):
        return "at this control rate robosuite samples its observations in mid-tick"
    if env.has_renderer:
        return "robosuite's window is open"
    if any(getattr(type(env), name) is not getattr(RobotEnv, name) for name in _REPLACED_METHODS):
        return "the task has stepping code of its own"
    if any(
        each._delayer is not observables.NO_DELAY or each._sampling_timestep != env.control_timestep
        for each in env._observables.values()
    ):
        return "an observable is delayed or has its own sampling rate"
    return None


@cache
def _samples_as_a_tick_ends(tick_s: float, substep_s: float, ticks: int = 1000) -> bool:
    """Observables keep a clock of their own, which drifts unless the substeps add up to a tick."""
    samples: list[None] = []
    clock = observables.Observable("clock", _Sensor(samples), sampling_rate=1 / tick_s)
    clock._sampling_timestep = tick_s
    clock.update(substep_s, {}, force=True)  # as a reset does
    for _ in range(ticks):
        for _ in range(int(tick_s / substep_s)):
            samples.clear()
            clock.update(substep_s, {})
        if not samples:
            return False
    return True


class _Sensor:
    __modality__ = "clock"

    def __init__(self, samples: list[None]) -> None:
        self._samples = samples

    def __call__(self, cache: dict[str, Any]) -> float:
        self._samples.append(None)
        return 0.0


class FastStep:
    """Steps one episode of an environment for which `why_not_covered` finds nothing."""

    def __init__(self, env: Any) -> None:
        self._env, self._robot = env, env.robots[0]
        self._model, self._data = env.sim.model._model, env.sim.data._data
        self._arm_name, self._gripper_name = self._robot.part_controllers
        self._arm = ArmControl(self._robot, self._arm_name)
        self._hand = self._robot.eef_site_id[self._arm_name]
        self._hand_pose, self._last_grip = np.eye(4), b""
        base = self._robot.composite_controller.get_controller_base_pose(self._arm_name)
        self._world_to_base = pose_inv(make_pose(*base))
        self._fingers = np.array(self._robot._ref_actuators_indexes_dict[self._gripper_name])
        self._finger_limits = self._model.actuator_ctrlrange[self._fingers].T
        self._substeps = int(env.control_timestep / env.model_timestep)
        self._model.vis.global_.bvactive = 0  # spares each step the wiping of a large debug buffer
        # A user's reward may read the robot's `recent_*` buffers, which only the stock controller
        # fills. Of robosuite's own, only Wipe's does, and that task steps by itself.
        self._has_own_reward = not type(env).reward.__module__.startswith("robosuite.")
        is_stock = type(env).__module__.startswith("robosuite.")
        checks = {"_check_success", "staged_rewards"} - vars(env).keys()
        self._shared_checks = [name for name in checks if is_stock and hasattr(env, name)]

    def __call__(self, action: Array) -> tuple[dict[str, Any], float, bool, bool]:
        """Advance one control tick. Returns the observations, the reward, `done` and success."""
        env, substeps = self._env, self._substeps
        env.timestep += 1
        mujoco.mj_step1(self._model, self._data)
        # Stock's first substep after a reset acts on what it read halfway through that reset.
        if env.timestep == 1 or self._has_own_reward:
            env._pre_action(action, policy_step=True)
            mujoco.mj_step2(self._model, self._data)
            mujoco.mj_step1(self._model, self._data)
            substeps -= 1
        else:
            self._set_goal(action)
        self._arm.aim()
        self._arm.drive(substeps)
        env.cur_time += env.control_timestep
        observations = env._get_observations(force_update=True)
        # The reward and the success check ask the same costly questions of one state.
        vars(env).update({name: cache(getattr(env, name)) for name in self._shared_checks})
        try:
            reward, done, _ = env._post_action(action)
            return observations, reward, done, bool(env._check_success())
        finally:
            for name in self._shared_checks:
                delattr(env, name)

    def _set_goal(self, action: Array) -> None:
        parts = self._robot.part_controllers
        slices = self._robot.composite_controller._action_split_indexes
        self._aim_arm(parts[self._arm_name], action[slice(*slices[self._arm_name])])
        grip = self._robot.gripper[self._arm_name].format_action(
            action[slice(*slices[self._gripper_name])]
        )
        if (grip_bytes := np.asarray(grip).tobytes()) != self._last_grip:  # mostly open or shut
            self._last_grip = grip_bytes
            parts[self._gripper_name].set_goal(grip)
            fingers = parts[self._gripper_name].run_controller()
            self._data.ctrl[self._fingers] = np.clip(fingers, *self._finger_limits)

    def _aim_arm(self, arm: Any, action: Array) -> None:
        # A goal needs only the hand's pose out of all that the controller would read.
        pose = self._hand_pose
        pose[:3, 3] = self._data.site_xpos[self._hand]
        pose[:3, :3] = self._data.site_xmat[self._hand].reshape(3, 3)
        modes = arm.name, arm.impedance_mode, arm.input_type, arm.input_ref_frame
        if (*modes, arm._goal_update_mode) == _USUAL_MODES:
            delta, from_base = arm.scale_action(action), self._world_to_base.dot(pose)
            arm.goal_pos = from_base[:3, 3] + delta[:3]
            arm.goal_ori = np.dot(quat2mat(axisangle2quat(delta[3:])), from_base[:3, :3])
        else:
            arm.ref_pos[:], arm.ref_ori_mat[:], arm.new_update = pose[:3, 3], pose[:3, :3], False
            arm.set_goal(action)
