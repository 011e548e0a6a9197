"""The preflight finds the known traps of real engines, and passes once they are mended."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

pytest.importorskip("gymnasium")

from fixtures.so101.declared import CUBE_TO_MARK
from pytest_simgate.protocols.preflight import cameras, contract, control, cost, repeatability
from pytest_simgate.protocols.preflight.subject import Subject, named_subject
from pytest_simgate.protocols.preflight.survey import Findings, survey
from tests.protocols import toy_arm

SQUINT = os.environ.get("SIMGATE_SQUINT_DIR")


def problems(subject, *checks):
    facts = survey(subject, checks, seed=0)
    findings = [Findings(check, {"env": facts}) for check in checks]
    assert all(each.applies for each in findings)
    return [" ".join(each.problems) for each in findings]


def test_robosuite_is_probed_as_a_task_drives_it():
    pytest.importorskip("robosuite")
    subject = named_subject("robosuite:Lift", {"horizon": 5, "hard_reset": False}, {})
    probes = (
        repeatability.ResetsBySeed(),
        contract.TruncatesAtItsHorizon(),
        contract.ReportsPredicates(),
    )
    assert problems(subject, *probes) == [""] * 3


def test_other_actions_are_a_fault_only_where_joint_targets_were_promised():
    pytest.importorskip("gymnasium.envs.mujoco")
    subject, actions = named_subject("Reacher-v5", {}, {}), control.ActionsAreJointTargets()
    seeding = repeatability.ResetsBySeed(), repeatability.FrozenWithoutRandomisation()
    assert problems(subject, *seeding) == ["", ""]
    assert survey(subject, [actions], seed=0) == {}
    assert "torque" in problems(replace(subject, joint_targets=True), actions)[0]


def test_maniskill_forgets_its_history_and_its_panda_tracks_targets():
    pytest.importorskip("mani_skill")
    blind = {"obs_mode": "none", "render_backend": "none"}
    probes = (
        contract.TruncatesAtItsHorizon(),
        control.ActionsAreJointTargets(),
        control.HoldsItsPose(steps=30, drift_rad=0.005),
        control.TracksARandomWalk(steps=30, step_rad=0.04),
        repeatability.ForgetsEarlierEpisodes(episodes=6),
    )
    assert problems(named_subject("mani_skill.envs:PickCube-v1", blind, {}), *probes) == [""] * 5


def test_a_step_that_waits_counts_against_the_budget_though_it_uses_no_cpu():
    probe = cost.ScreenIsAffordable(episodes=3600, budget_hours=0.002 * toy_arm.HORIZON)
    assert "One worker would need" in problems(toy_arm.slow, probe)[0]


def test_a_simulator_is_probed_too():
    pytest.importorskip("mani_skill")
    probes = (
        contract.ReportsPredicates(),
        control.ActionsAreJointTargets(),
        cameras.FramesAreUsable(),
    )
    assert problems(Subject(CUBE_TO_MARK), *probes) == [""] * 3


def test_the_stock_shader_leaves_an_arm_without_uvs_unlit_on_lavapipe():
    pytest.importorskip("mani_skill")
    from pytest_simgate.sims.vulkan import select_driver

    if not select_driver().startswith("llvmpipe"):
        pytest.skip("the trap is lavapipe's")

    from fixtures.so101.scene import Scene

    kept = []  # so that the shader is compiled once

    def make(flat):
        kept.append(env := Scene(obs_mode="rgb"))
        load = env._load_scene

        def load_shaded(options):  # every reset builds the scene again
            load(options)
            for body in env.scene.sub_scenes[0].render_system.render_bodies:
                body.set_property("shadeFlat", flat)

        env._load_scene = load_shaded
        return env

    check = cameras.FramesRespondToLight(share=0.1)
    assert "the arm in wrist" in problems(Subject(lambda: make(0)), check)[0]
    assert problems(Subject(lambda: make(1)), check) == [""]


@pytest.mark.skipif(not SQUINT, reason="point SIMGATE_SQUINT_DIR at a checkout of Squint")
def test_squints_overlay_and_camera_constant_silently_do_nothing():
    from fixtures.so101_tasks.squint import squint_subject
    from fixtures.so101_tasks.tasks import TASKS

    frames, switches, limits = problems(
        squint_subject(Path(SQUINT), TASKS["ReachCube"]),
        cameras.FramesAreUsable(),
        cameras.SwitchesDoSomething(),
        control.LimitsAreTheRobots(),
    )
    assert frames == ""
    assert "Identical bytes for: overlay, CAMERA_TYPE:wrist against third." in switches
    assert "stops at 2.0944 rad, and the robot's at 1.7453" in limits
