import os
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

pytest.importorskip("robosuite")

from fixtures.robosuite_tasks import scripted
from pytest_simgate.errors import DesignError
from pytest_simgate.rollout.episode import run_episode
from pytest_simgate.sims.robosuite import RobosuiteSimulator, Stress

NOMINAL = Stress()


@cache
def shared(task):
    return RobosuiteSimulator(task, cameras=["agentview"], image_px=96)


def run(simulator, seed, stress=NOMINAL, max_ticks=50):
    simulator.stress = stress
    policy = getattr(scripted, type(simulator.env).__name__)()
    return run_episode(simulator, policy, seed, max_ticks=max_ticks)


@pytest.mark.parametrize("task", ["Lift", "Door"])
def test_an_episode_forgets_earlier_seeds_and_stresses(task):
    stress, used = Stress(mass=3, friction=0.5), shared(task)
    other = run(used, 1, Stress(mass=7, friction=0.1))
    again, fresh = run(used, 2, stress), run(RobosuiteSimulator(task), 2, stress)
    assert again.states.tobytes() == fresh.states.tobytes()
    assert not np.array_equal(other.states[0], fresh.states[0])


@pytest.mark.parametrize("task", ["Lift", "Door"])
@pytest.mark.parametrize("stress", [Stress(mass=4), Stress(friction=0.25)], ids=str)
def test_stress_reaches_the_solver_but_not_the_start(task, stress):
    simulator = shared(task)
    nominal, before = run(simulator, 0), simulator.applied()
    stressed, after = run(simulator, 0, stress), simulator.applied()
    assert stressed.states[0].tobytes() == nominal.states[0].tobytes()
    assert not np.array_equal(stressed.states[-1], nominal.states[-1])
    assert after.mass_kg == pytest.approx(before.mass_kg * stress.mass)
    assert after.contact_friction == pytest.approx(2 * stress.friction)  # the pads have 2
    assert (after.mass_scale, after.friction_scale) == pytest.approx((stress.mass, stress.friction))


def test_a_slippery_object_between_dry_pads_shows_as_not_applied(monkeypatch):
    simulator = shared("Lift")
    model, step = simulator.env.sim.model._model, simulator.step

    def step_with_dry_pads(action):
        for finger in (1, 2):
            model.geom(f"gripper0_right_finger{finger}_pad_collision").friction[0] = 2
        return step(action)

    monkeypatch.setattr(simulator, "step", step_with_dry_pads)
    run(simulator, 0, Stress(friction=0.01))
    assert simulator.applied().friction_scale == 1


def test_an_untouched_object_proves_no_friction():
    run(shared("Door"), 0, max_ticks=2)
    assert not shared("Door").applied().touched


def test_success_must_last():
    simulator = shared("Lift")
    heights_m = run(simulator, 0).states[:, 11]
    assert simulator.success
    assert 5 <= np.sum(heights_m > 0.84) <= 6  # the check reads poses one substep old


def test_a_recorded_state_draws_the_frames_of_the_episode_and_looking_changes_nothing():
    simulator, policy, seen = shared("Door"), scripted.Door(), []
    simulator.stress = NOMINAL

    def look(observation):
        seen.append(observation.images["agentview"])
        return observation

    watched = run_episode(simulator, policy, 7, max_ticks=3, feeds=[look])
    assert watched.states.tobytes() == run(simulator, 7, max_ticks=3).states.tobytes()
    other_door = run(simulator, 8, max_ticks=1).states[0]
    states = [*watched.states[[0, -1]], other_door]
    first, moved, other = (simulator.observe_at(each).images["agentview"] for each in states)
    assert np.array_equal(first, seen[0])
    assert not np.array_equal(first, moved)
    assert not np.array_equal(first[:, :20], other[:, :20])  # the door is at the left edge


def test_a_blow_up_is_an_error_and_the_next_episode_is_clean(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log file
    simulator = shared("Lift")
    clean = run(simulator, 0, max_ticks=3)
    simulator.env.sim.data.qvel[-1] = 1e12
    with pytest.raises(FloatingPointError, match="BADQVEL"):
        simulator.step(np.zeros(7))
    assert run(simulator, 0, max_ticks=3).states.tobytes() == clean.states.tobytes()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: RobosuiteSimulator("Lyft"), "valid robosuite tasks: Lift"),
        (lambda: RobosuiteSimulator("Lift", "Pando"), "valid robots"),
        (lambda: RobosuiteSimulator("Lift", hard_reset=True), "leave out hard_reset"),
        (lambda: RobosuiteSimulator("Door", objects=["Door_main"]), "Door_door, Door_latch"),
        (lambda: Stress(mass=0), "positive"),
        (lambda: Stress(friction=float("nan")), "finite"),
        (lambda: shared("Lift").step(np.zeros(6)), "7 finite numbers"),
        (lambda: shared("Lift").step(np.full(7, np.nan)), "7 finite numbers"),
        (lambda: shared("Lift").observe_at(np.zeros(3)), "not of Lift"),
        (lambda: RobosuiteSimulator("Lift", cameras=["selfie"]), "valid cameras: frontview"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(DesignError, match=message):
        attempt()


def test_episodes_load_no_opengl_and_leave_mujoco_gl_alone():
    script = """
import os, sys
import numpy
from pytest_simgate.sims.robosuite import RobosuiteSimulator
simulator = RobosuiteSimulator("Lift")
simulator.reset(0)
simulator.step(numpy.zeros(7))
assert "OpenGL" not in sys.modules and "MUJOCO_GL" not in os.environ
"""
    clean = {name: value for name, value in os.environ.items() if name != "MUJOCO_GL"}
    subprocess.run([sys.executable, "-c", script], env=clean, check=True)
