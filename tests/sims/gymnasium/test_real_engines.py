"""The preflight finds the known traps of real engines, and passes once they are mended."""

import os
from pathlib import Path

import pytest

pytest.importorskip("gymnasium")

from pytest_simgate.sims.gymnasium.preflight import cameras, contract, control, repeatability
from pytest_simgate.sims.gymnasium.preflight.subject import named_subject
from pytest_simgate.sims.gymnasium.preflight.survey import Findings, survey

SQUINT = os.environ.get("SIMGATE_SQUINT_DIR")


def problems(subject, *checks):
    facts = survey(subject, checks, seed=0)
    findings = [Findings(check, {"env": facts}) for check in checks]
    assert all(each.applies for each in findings)
    return [" ".join(each.problems) for each in findings]


def test_robosuites_wrapper_ignores_the_seed_and_never_truncates():
    pytest.importorskip("robosuite")
    subject = named_subject("robosuite:Lift", {"horizon": 5, "hard_reset": False}, {})
    seeding, horizon, actions = problems(
        subject,
        repeatability.ResetsBySeed(),
        contract.TruncatesAtItsHorizon(),
        control.ActionsAreJointTargets(),
    )
    assert "silently ignored" in seeding
    assert "reported as `terminated`" in horizon
    assert "normalised box" in actions


def test_gymnasiums_mujoco_environments_are_read_through_their_model():
    pytest.importorskip("gymnasium.envs.mujoco")
    seeding, frozen, actions = problems(
        named_subject("Reacher-v5", {}, {}),
        repeatability.ResetsBySeed(),
        repeatability.FrozenWithoutRandomisation(),
        control.ActionsAreJointTargets(),
    )
    assert (seeding, frozen) == ("", "")
    assert "torque" in actions


def test_a_reused_maniskill_environment_remembers_its_history():
    pytest.importorskip("mani_skill")
    blind = {"obs_mode": "none", "render_backend": "none"}
    subject = named_subject("mani_skill.envs:PickCube-v1", blind, {})
    horizon, hold, history = problems(
        subject,
        contract.TruncatesAtItsHorizon(),
        control.HoldsItsPose(steps=30, drift_rad=0.005),
        repeatability.ForgetsEarlierEpisodes(episodes=12, steps=50),
    )
    assert (horizon, hold) == ("", "")
    assert "reconfigure" in history


def test_the_stock_shader_leaves_an_arm_without_uvs_unlit_on_lavapipe():
    pytest.importorskip("meshoptimizer")
    from pytest_simgate.sims.vulkan import select_driver

    if not select_driver().startswith("llvmpipe"):
        pytest.skip("the trap is lavapipe's")
    from fixtures.so101.scene import CubeToGoalEnv
    from pytest_simgate.sims.gymnasium.preflight.subject import Subject

    kept = []  # so that the shader is compiled once

    def make(flat):
        kept.append(env := CubeToGoalEnv(obs_mode="rgb"))
        for body in env.scene.sub_scenes[0].render_system.render_bodies:
            body.set_property("shadeFlat", flat)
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
        cameras.FramesAreUsable(image_px=224),
        cameras.SwitchesDoSomething(),
        control.LimitsAreTheRobots(),
    )
    assert frames == ""
    assert "Identical bytes for: overlay, CAMERA_TYPE:wrist against third." in switches
    assert "stops at 2.0944 rad, and the robot's at 1.7453" in limits
