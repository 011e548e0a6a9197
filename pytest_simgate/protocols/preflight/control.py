"""Do the joints go where a policy made for the real robot would send them?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pytest_simgate.protocols.preflight.bench import (
    Bench,
    watch,
)
from pytest_simgate.protocols.preflight.probe import Facts, Probe
from pytest_simgate.rollout.drivers import Idle
from pytest_simgate.rollout.observation import Array, Observation
from pytest_simgate.sims.engines.base import LIMIT_TOLERANCE_RAD

MAX_PLAUSIBLE_RAD = 4 * np.pi
NUDGE_RAD, NUDGE_TICKS = 0.1, 15
LAG_STEPS = 3
NEEDS_TARGETS = "actions bounded by the joint limits"


class ActionsAreJointTargets(Probe):
    """Actions that are bounded by joint limits, or promised to be, are targets in radians."""

    needs = NEEDS_TARGETS

    def measure(self, bench: Bench) -> Facts:
        simulator = bench.use(bench.blind)
        limits_rad, space = simulator.engine.joint_limits_rad(), simulator.action_space
        if limits_rad is None or not len(simulator.observe().joints_rad):
            return {}
        joints = simulator.engine.targeted_joints()
        promised = bench.subject.joint_targets
        facts = {
            "actions": int(np.prod(space.shape)),
            "bounded_by_limits": len(joints),
            "promised": promised,
        }
        if not len(joints):
            return facts if promised else {}
        ends = np.abs(limits_rad[joints])
        has_room = simulator.observe().joints_rad[joints] + NUDGE_RAD < limits_rad[joints, 1]
        inward = np.where(has_room, 1, -1)
        errors_rad = _errors_rad(bench, np.tile(NUDGE_RAD * inward, (NUDGE_TICKS, 1)))
        return facts | {
            "widest_bound": ends[np.isfinite(ends)].max(initial=0),
            "settled_error_rad": errors_rad[-1],
        }

    def describe(self, facts: Facts) -> str:
        text = f"{facts['bounded_by_limits']} of {facts['actions']} have a joint's limits as bounds"
        if facts["bounded_by_limits"]:
            text += f"; a {NUDGE_RAD} rad move ends {facts['settled_error_rad']:.4f} rad off"
        return text

    def problems(self, facts: Facts) -> Iterator[str]:
        if facts["promised"] and facts["bounded_by_limits"] < facts["actions"]:
            yield (
                "Some actions are not bounded by a joint's limits. Likely cause: a normalised "
                "box, or a delta, torque or end-effector controller. Remedy: choose absolute "
                "joint control (in ManiSkill, pd_joint_pos with normalize_action=False)."
            )
        if facts.get("widest_bound", 0) > MAX_PLAUSIBLE_RAD:
            yield (
                f"A bound is {facts['widest_bound']:.0f}. Likely cause: degrees or servo counts. "
                "Remedy: convert to radians in a wrapper."
            )
        if facts.get("settled_error_rad", 0) > NUDGE_RAD / 2:
            yield (
                "The joints do not settle at the action. Likely cause: it is read as a delta or "
                "a velocity, or the joints are in another order. Remedy: use absolute targets."
            )


class LimitsAreTheRobots(Probe):
    """The simulated joint limits are those that the robot's makers give."""

    needs = "the real robot's joint limits"

    def measure(self, bench: Bench) -> Facts:
        rated_rad = bench.subject.rated_limits_rad
        limits_rad = bench.use(bench.blind).engine.joint_limits_rad()
        if rated_rad is None or limits_rad is None:
            return {}
        worst = np.unravel_index(np.abs(limits_rad - rated_rad).argmax(), rated_rad.shape)
        return {"joint": worst[0], "limit_rad": limits_rad[worst], "rated_rad": rated_rad[worst]}

    def describe(self, facts: Facts) -> str:
        return f"largest gap {abs(facts['limit_rad'] - facts['rated_rad']):.4f} rad"

    def problems(self, facts: Facts) -> Iterator[str]:
        if abs(facts["limit_rad"] - facts["rated_rad"]) > LIMIT_TOLERANCE_RAD:
            yield (
                f"Joint {facts['joint']} stops at {facts['limit_rad']:.4f} rad, and the robot's at "
                f"{facts['rated_rad']:.4f}. Likely cause: an edited URDF. Remedy: restore the "
                "limit, or rescale policies whose actions are shares of the range."
            )


@dataclass(frozen=True)
class HoldsItsPose(Probe):
    """Commanding the starting pose does not let the arm drift."""

    steps: int
    drift_rad: float
    needs = NEEDS_TARGETS

    def measure(self, bench: Bench) -> Facts:
        if not len(_targeted(bench)):
            return {}
        return {"drift_rad": _errors_rad(bench, np.zeros((self.steps, 1))).max()}

    def describe(self, facts: Facts) -> str:
        return f"drift {facts['drift_rad']:.4f} rad in {self.steps} steps"

    def problems(self, facts: Facts) -> Iterator[str]:
        if facts["drift_rad"] > self.drift_rad:
            yield (
                f"The arm drifts more than {self.drift_rad} rad. Likely cause: it sags under "
                "gravity, or starts in a collision. Remedy: stiffen the servos, compensate for "
                "gravity, or start from a free pose."
            )


@dataclass(frozen=True)
class TracksARandomWalk(Probe):
    """The joints follow targets that take a small random step at every tick."""

    steps: int
    step_rad: float
    needs = NEEDS_TARGETS

    def measure(self, bench: Bench) -> Facts:
        if not (joint_count := len(_targeted(bench))):
            return {}
        shares = np.random.default_rng(bench.seed).uniform(-1, 1, (self.steps, joint_count))
        errors_rad = _errors_rad(bench, self.step_rad * shares.cumsum(axis=0))
        # With no promise, a servo may lag by a few steps, as a soft one at a high rate does.
        bounds_rad = bench.subject.tracking_rad or (LAG_STEPS * self.step_rad,) * 2
        facts = {"median_rad": np.median(errors_rad), "worst_rad": errors_rad.max()}
        return facts | {"most_median_rad": bounds_rad[0], "most_rad": bounds_rad[1]}

    def describe(self, facts: Facts) -> str:
        return f"median error {facts['median_rad']:.3f} rad, worst {facts['worst_rad']:.3f}"

    def problems(self, facts: Facts) -> Iterator[str]:
        median_rad, worst_rad = facts["most_median_rad"], facts["most_rad"]
        if facts["median_rad"] > median_rad or facts["worst_rad"] > worst_rad:
            yield (
                f"The error is over {median_rad:g} rad (median) or {worst_rad:g} (worst). "
                "Likely cause: servos too soft or too damped for the control rate, or actions "
                "applied late. Remedy: match the gains and rate to the real robot's."
            )


def _targeted(bench: Bench) -> Array:
    simulator = bench.use(bench.blind)
    has_joints = len(simulator.observe().joints_rad)
    return simulator.engine.targeted_joints() if has_joints else np.empty(0, int)


def _errors_rad(bench: Bench, offsets_rad: Array) -> Array:
    """After each step to these offsets from the starting pose, how far off the worst joint is."""
    joints, simulator = _targeted(bench), bench.use(bench.blind)

    def policy(observation: Observation) -> Array:
        chunk = np.tile(Idle().action(observation).astype(float), (len(offsets_rad), 1))
        chunk[:, joints] = observation.joints_rad[joints] + offsets_rad
        return chunk.clip(*observation.facts["action_limits"].T)

    episode, joints_rad = watch(
        simulator, policy, bench.seed, len(offsets_rad), lambda: simulator.observe().joints_rad
    )
    return np.abs(np.array(joints_rad[1:])[:, joints] - episode.actions[:, joints]).max(axis=1)
