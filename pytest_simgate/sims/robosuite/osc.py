"""robosuite's operational-space control law, with its arithmetic and none of its bookkeeping.

The same bits need the same BLAS routine on the same memory layout. robosuite multiplies some
matrices in numpy and others in numba, and the two ship different BLAS builds, so each product
stays on the side where robosuite has it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import mujoco
import numba
import numpy as np
from robosuite.utils.control_utils import nullspace_torques, opspace_matrices, orientation_error

from pytest_simgate.rollout.observation import Array

_NO_SENSORS = int(mujoco.mjtDisableBit.mjDSBL_SENSOR)


class ArmControl:
    """Drives one fixed-base arm to the goal that its robosuite controller holds."""

    def __init__(self, robot: Any, arm: str) -> None:
        self._model, self._data = robot.sim.model._model, robot.sim.data._data
        self._robot, self._arm = robot, arm
        controller = robot.part_controllers[arm]
        self._site = self._model.site(controller.ref_name).id
        dofs = np.array(controller.qvel_index)
        actuators = robot._ref_actuators_indexes_dict[arm]

        # One record holds every input and buffer: numba unpacks each argument on each call.
        joints, nv = len(dofs), self._model.nv
        layout = {
            "qpos_index": (int, joints),
            "dofs": (int, joints),
            "actuators": (int, joints),
            "inertia_index": (int, (joints, joints)),
            "limits": (float, (joints, 2)),
            "rest_qpos": (float, joints),
            "kp": (float, 6),
            "kd": (float, 6),
            "goal_pos": (float, 3),
            "goal_ori": (float, (3, 3)),
            "jacobian": (float, (6, nv)),
            "arm_jacobian": (float, (6, joints)),
            "twist": (float, 6),
            "acceleration": (float, 6),
            "wrench": (float, 6),
            "lambda_transposed": (float, (2, 3, 3)),
            "task_torques": (float, joints),
            "posture_torques": (float, joints),
        }
        self._record = np.zeros(1, [(name, *kind) for name, kind in layout.items()])
        self._fields = fields = {name: self._record[name][0] for name in layout}
        fields["qpos_index"][:] = controller.qpos_index
        fields["dofs"][:] = dofs
        fields["actuators"][:] = actuators
        fields["limits"][:] = self._model.actuator_ctrlrange[actuators]
        fields["inertia_index"][:] = _sparse_inertia_index(self._model)[np.ix_(dofs, dofs)]

        data = self._data
        hand = data.site_xpos[self._site], data.site_xmat[self._site].reshape(3, 3)
        self._solve = _bound(_solve_task_space, self._record, data.qpos, data.qvel, data.qM, *hand)
        self._write = _bound(_write_torques, self._record, data.qfrc_bias, data.ctrl)

    def aim(self) -> None:
        """Take over the controller's goal and gains. A fixed base holds them for a whole tick."""
        controller, fields = self._robot.part_controllers[self._arm], self._fields
        position, orientation = controller.goal_pos, controller.goal_ori
        if controller.input_ref_frame == "base":
            position = controller.origin_pos + np.dot(controller.origin_ori, position)
            orientation = np.dot(controller.origin_ori, orientation)
        fields["goal_pos"][:], fields["goal_ori"][:] = position, orientation
        fields["kp"][:], fields["kd"][:] = controller.kp, controller.kd
        fields["rest_qpos"][:] = controller.initial_joint

    def drive(self, substeps: int) -> None:
        """Set the torques and finish the begun substep, then run the rest of `substeps`."""
        model, data, fields, qvel = self._model, self._data, self._fields, self._data.qvel
        (jac_pos, jac_ori), (linear, angular), (push, turn), (force, torque) = (
            (fields[name][:3], fields[name][3:])
            for name in ("jacobian", "twist", "acceleration", "wrench")
        )
        lambda_pos, lambda_ori = fields["lambda_transposed"].transpose(0, 2, 1)
        arm_jacobian_t, wrench = fields["arm_jacobian"].T, fields["wrench"]
        # Sensors move nothing, and only their last reading of a tick can be observed.
        flags = model.opt.disableflags
        model.opt.disableflags = flags | _NO_SENSORS
        for substep in range(substeps):
            if substep == substeps - 1:
                model.opt.disableflags = flags
            if substep:
                mujoco.mj_step1(model, data)
            mujoco.mj_jacSite(model, data, jac_pos, jac_ori, self._site)
            jac_pos.dot(qvel, linear)
            jac_ori.dot(qvel, angular)
            self._solve()
            lambda_pos.dot(push, force)
            lambda_ori.dot(turn, torque)
            arm_jacobian_t.dot(wrench, fields["task_torques"])
            self._write()
            mujoco.mj_step2(model, data)


def _bound(kernel: Any, *arrays: Array) -> Callable[[], None]:
    """The kernel on these very arrays, without numba working out their types on each call."""
    return partial(kernel.compile(tuple(map(numba.typeof, arrays))), *arrays)


def _sparse_inertia_index(model: mujoco.MjModel) -> Array:
    """Where in `qM` each entry of the dense mass matrix lies, or -1 where it is always zero."""
    dense = np.empty((model.nv, model.nv))
    mujoco.mj_fullM(model, dense, np.arange(1.0, model.nM + 1))
    return dense.astype(int) - 1


@numba.njit(cache=True)
def _solve_task_space(
    record: Array, qpos: Array, qvel: Array, inertia: Array, hand_pos: Array, hand_ori: Array
) -> None:
    arm = record[0]
    joints = len(arm.dofs)
    mass = np.empty((joints, joints)).T  # column-major, as robosuite's indexing leaves it
    jacobian = np.empty((6, joints))
    joint_pos, joint_vel, rest_qpos = np.empty(joints), np.empty(joints), np.empty(joints)
    for j in range(joints):
        joint_pos[j], joint_vel[j] = qpos[arm.qpos_index[j]], qvel[arm.dofs[j]]
        rest_qpos[j] = arm.rest_qpos[j]
        for i in range(joints):
            index = arm.inertia_index[i, j]
            mass[i, j] = inertia[index] if index >= 0 else 0.0
        for i in range(6):
            jacobian[i, j] = arm.arm_jacobian[i, j] = arm.jacobian[i, arm.dofs[j]]

    _, lambda_pos, lambda_ori, nullspace = opspace_matrices(
        mass, jacobian, jacobian[:3], jacobian[3:]
    )
    posture_torques = nullspace_torques(mass, nullspace, rest_qpos, joint_pos, joint_vel)
    for j in range(joints):
        arm.posture_torques[j] = posture_torques[j]

    turn_error = orientation_error(arm.goal_ori, hand_ori)
    for i in range(6):
        error = arm.goal_pos[i] - hand_pos[i] if i < 3 else turn_error[i - 3]
        arm.acceleration[i] = error * arm.kp[i] - arm.twist[i] * arm.kd[i]
    for i in range(3):
        for j in range(3):
            arm.lambda_transposed[0, j, i] = lambda_pos[i, j]
            arm.lambda_transposed[1, j, i] = lambda_ori[i, j]


@numba.njit(cache=True)
def _write_torques(record: Array, bias: Array, ctrl: Array) -> None:
    arm = record[0]
    for j in range(len(arm.dofs)):
        torque = arm.task_torques[j] + bias[arm.dofs[j]] + arm.posture_torques[j]
        ctrl[arm.actuators[j]] = min(max(torque, arm.limits[j, 0]), arm.limits[j, 1])
