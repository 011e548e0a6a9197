import numpy as np
import pytest

pytest.importorskip("robosuite")

import robosuite
from robosuite.controllers.composite.composite_controller_factory import (
    refactor_composite_controller_config,
)

from fixtures.robosuite_tasks.tasks import TASKS
from pytest_simgate.rollout.episode import run_episode
from pytest_simgate.rollout.policies.load import load_policy
from pytest_simgate.sims.robosuite import RobosuiteSimulator


def controller(kind, **changes):
    part = robosuite.load_part_controller_config(default_controller=kind) | changes
    return {"controller_configs": refactor_composite_controller_config(part, "Panda", ["right"])}


def stock_env(task, robots="Panda", **options):
    return robosuite.make(
        task,
        robots=robots,
        has_offscreen_renderer=False,
        use_camera_obs=False,
        seed=0,
        hard_reset=False,
        **options,
    )


def random_actions(simulator, ticks):
    low, high = simulator.env.action_spec
    return np.random.default_rng(0).uniform(1.2 * low, 1.2 * high, (ticks, len(low)))


def assert_same_as_stock(simulator, stock, seed, actions):
    simulator.reset(seed)
    stock.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
    stock.reset()
    for tick, action in enumerate(actions):
        simulator.step(action)
        (expected, reward, *_), facts = stock.step(action), simulator.observe().facts
        assert simulator.reward == reward
        ours, theirs = (env.sim.get_state().flatten() for env in (simulator.env, stock))
        assert ours.tobytes() == theirs.tobytes(), f"tick {tick}"
        assert [name for name in expected if not np.array_equal(facts[name], expected[name])] == []


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task["policy_name"])
def test_states_and_observations_match_stock_on_scripted_and_random_actions(task):
    name = task["task"].env_kwargs["task"]
    simulator, stock = RobosuiteSimulator(name), stock_env(name)
    assert simulator.stock_reason is None
    scripted = run_episode(
        simulator, load_policy(task["policy"]), 3, max_ticks=task["task"].max_ticks
    )
    assert simulator.success
    assert_same_as_stock(simulator, stock, 3, scripted.actions)
    assert_same_as_stock(simulator, stock, 4, random_actions(simulator, 60))
    assert_same_as_stock(simulator, stock, 5, random_actions(simulator, 5).astype(np.float32))


@pytest.mark.parametrize(
    "options",
    [
        {"robots": "UR5e"},
        {"control_freq": 10},
        {"control_freq": 50, "reward_shaping": True},
        controller("OSC_POSITION", input_ref_frame="world"),
        controller("OSC_POSE", impedance_mode="variable_kp", kp_limits=[50, 300]),
        controller("OSC_POSE", input_type="absolute"),
    ],
    ids=["six joints", "10 Hz", "50 Hz", "position in world frame", "variable gains", "absolute"],
)
def test_other_arms_and_settings_match_stock(options):
    simulator = RobosuiteSimulator("Lift", **options)
    assert simulator.stock_reason is None
    assert_same_as_stock(simulator, stock_env("Lift", **options), 1, random_actions(simulator, 15))


@pytest.mark.parametrize(
    ("task", "options", "reason"),
    [
        ("Lift", controller("JOINT_POSITION"), "not OSC"),
        ("Lift", controller("OSC_POSE", uncouple_pos_ori=False), "couples"),
        *(("Lift", {"control_freq": hz}, "mid-tick") for hz in (15, 30, 60)),
        ("Lift", {"lite_physics": False}, "lite_physics"),
        ("Lift", {"robots": "IIWA"}, "base frame moves"),
        ("TwoArmLift", {"robots": ["Panda", "Panda"]}, "single arm"),
    ],
)
def test_stock_step_runs_where_the_fast_one_does_not_cover(task, options, reason):
    simulator = RobosuiteSimulator(task, **options)
    assert reason in simulator.stock_reason
    assert_same_as_stock(simulator, stock_env(task, **options), 1, random_actions(simulator, 8))


def test_a_tasks_own_stepping_code_runs():
    class WindyLift(robosuite.Lift):
        def _pre_action(self, action, policy_step=False):
            super()._pre_action(action, policy_step)
            self.sim.data.xfrc_applied[self.cube_body_id, 0] = 2

    simulator = RobosuiteSimulator("WindyLift")
    assert "stepping code" in simulator.stock_reason
    assert_same_as_stock(simulator, stock_env("WindyLift"), 1, random_actions(simulator, 4))


def test_a_tasks_own_reward_keeps_its_score_on_the_fast_path():
    class ScoredLift(robosuite.Lift):
        travelled = 0.0

        def reward(self, action=None):
            self.travelled += np.abs(self.robots[0].recent_ee_pose["right"].delta).sum()
            return 0.0

    simulator, stock = RobosuiteSimulator("ScoredLift"), stock_env("ScoredLift")
    assert simulator.stock_reason is None
    assert_same_as_stock(simulator, stock, 1, random_actions(simulator, 6))
    assert simulator.env.travelled == stock.travelled > 0


def test_a_delayed_observable_needs_the_stock_step():
    simulator = RobosuiteSimulator("Lift")
    simulator.env.modify_observable("cube_pos", "delayer", lambda: 0.02)
    assert "delayed" in simulator.stock_reason
