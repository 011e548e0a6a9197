import random
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from pytest_simgate.errors import DesignError, SetupError
from pytest_simgate.rollout.observation import Frames
from pytest_simgate.rollout.policies.errors import PolicyError
from pytest_simgate.rollout.policies.load import load_policy
from pytest_simgate.rollout.units import calibrated_ranges_rad


@pytest.fixture
def load(monkeypatch):
    def load(policy, options=""):
        monkeypatch.setitem(sys.modules, "team", SimpleNamespace(policy=policy))
        return load_policy(f"team:policy?{options}")

    return load


def episode(policy, observation, seed):
    policy.reset(seed)
    return np.concatenate([policy(observation) for _ in range(3)])


@pytest.mark.parametrize(
    ("units", "state"),
    [
        ("radians", [0, -1, 1, 0.5]),
        ("degrees", [0, -57.296, 57.296, 28.648]),
        ("lerobot", [0, -50, 33.333, 25]),
        ("lerobot_degrees", [0, -57.296, 57.296, 25]),
    ],
)
def test_declared_units_apply_both_ways(load, observation, units, state):
    seen = []
    policy = load(lambda given: seen.append(given.state) or np.array(state), f"units={units}")
    np.testing.assert_allclose(policy(observation), [observation.joints_rad], atol=1e-4)
    np.testing.assert_allclose(seen[0], state, atol=1e-3)


def test_the_wrist_roll_spans_a_whole_turn_in_lerobots_units(load, observation):
    names = ["pan", "lift", "wrist_roll", "gripper"]
    ranges_rad = calibrated_ranges_rad(observation.facts["joint_limits_rad"], names)
    observation.facts["calibrated_ranges_rad"] = ranges_rad
    seen = []
    policy = load(lambda given: seen.append(given.state) or given.state, "units=lerobot")
    np.testing.assert_allclose(policy(observation), [observation.joints_rad], atol=1e-4)
    np.testing.assert_allclose(seen[0], [0, -50, 100 / np.pi, 25], atol=1e-3)


def test_declared_cameras_task_and_chunk(load, observation):
    seen = []
    policy = load(
        lambda given: seen.append(given) or {"plan": np.tile(given.state, (9, 1))},
        "cameras=top:front&image_size=4x6&layout=chw&pixels=float&task=go&chunk=2&action_key=plan",
    )
    assert policy(observation).shape == (2, 4)
    ((name, image),) = seen[0].images.items()
    assert (name, image.shape, image.dtype, seen[0].task) == ("front", (3, 4, 6), "float32", "go")
    assert image.mean() == pytest.approx(observation.images["top"].mean() / 255, abs=0.02)
    with pytest.raises(DesignError, match="valid cameras: wrist, top"):
        load(lambda given: given.state, "cameras=side")(observation)


def test_an_unread_camera_is_not_rendered(load, observation):
    unrendered = replace(observation, images=Frames({"top": lambda: pytest.fail("rendered")}))
    assert load(lambda given: given.state)(unrendered).shape == (1, 4)


@pytest.mark.parametrize(
    ("answer", "options", "message"),
    [
        (np.zeros(5), "", r"shape \(5,\); expected one action \(4,\)"),
        (np.zeros((1, 3, 4)), "", "no batch axis"),
        (np.zeros((0, 4)), "", r"shape \(0, 4\)"),
        (None, "", "NoneType"),
        ([[1], [1, 2]], "", "not an array"),
        ({"action": np.zeros(4)}, "", r"only \['action'\]"),
        ([[0, -1, 1, 0.5], [0, 0, np.nan, 0]], "", "nan in action 1, entry 2"),
        ([1, -57, 58, 29], "", "declare units=degrees"),
        ([1, -50, 33, 25], "", "declare units=lerobot\\."),
        ([0, -1, 1, 0.5], "units=degrees", "declare units=radians"),
        ([2048, 2048, 2048, 2048], "units=degrees", "outside the joint limits"),
    ],
)
def test_a_broken_contract_is_named_on_the_first_step(load, observation, answer, options, message):
    with pytest.raises(PolicyError, match=message):
        load(lambda _: answer, options)(observation)


def test_a_long_first_move_is_allowed(load, observation):
    assert load(lambda _: [1.5, 1, 0, 1])(observation).tolist() == [[1.5, 1, 0, 1]]
    assert load(lambda _: [1, -57, 58, 29], "check_units=false")(observation)[0, 1] == -57


def test_global_generators_get_the_seed_of_the_case(load, observation):
    policy = load(lambda given: given.state + 0.01 * (np.random.rand(4) + random.random()))
    first, other, again = (episode(policy, observation, seed) for seed in (1, 2, 1))
    assert (first == again).all() and (first != other).all()


def test_a_policy_that_cannot_repeat_must_be_declared(load, observation):
    def samples(given):
        return given.state + np.random.default_rng().uniform(0, 0.1, 4)

    with pytest.raises(PolicyError, match=r"not deterministic.*stochastic=true"):
        load(samples)(observation)
    assert load(samples, "stochastic=true")(observation).shape == (1, 4)


class Remembers:
    """Its last answer colours the next, but only once the arm has moved."""

    loads = 0

    def __init__(self):
        type(self).loads += 1
        self.memory = 0.0

    def __call__(self, given):
        answer = given.state + self.memory
        self.memory += given.state[0]
        return answer


@pytest.mark.parametrize("reset", [None, lambda self: self.__dict__.update(memory=0.0)])
def test_left_over_state_is_detected_unless_reset_clears_it(load, observation, reset):
    kind = type("Kind", (Remembers,), {"reset": reset})
    policy = load(kind)
    policy(observation)
    policy(replace(observation, joints_rad=observation.joints_rad + 0.1))
    if reset:
        assert (episode(policy, observation, 1) == observation.joints_rad).all()
    else:
        with pytest.raises(PolicyError, match="state from an earlier episode"):
            episode(policy, observation, 1)
    assert kind.loads == 1


def test_what_cannot_be_loaded_stops_the_run(load):
    with pytest.raises(SetupError, match="No module named 'absent'"):
        load_policy("absent:policy")
    with pytest.raises(SetupError, match="not a callable"):
        load(lambda: 3)
    with pytest.raises(SetupError, match="one observation"):
        load(lambda image, state: state)
