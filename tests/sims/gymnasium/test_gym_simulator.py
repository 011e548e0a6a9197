from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

gym = pytest.importorskip("gymnasium")

from fixtures.so101_tasks.selection import Selection  # noqa: E402
from pytest_simgate.errors import SetupError  # noqa: E402
from pytest_simgate.rollout.episode import run_episode  # noqa: E402
from pytest_simgate.sims.gymnasium.preflight.cost import ScreenIsAffordable  # noqa: E402
from pytest_simgate.sims.gymnasium.preflight.survey import Findings, survey  # noqa: E402
from pytest_simgate.sims.gymnasium.simulator import GymSimulator  # noqa: E402
from tests.sims.gymnasium import toy_arm  # noqa: E402


def test_an_episode_equals_the_plain_gymnasium_loop():
    episode = run_episode(GymSimulator(gym.make("CartPole-v1")), lambda _: [1], 3, max_ticks=500)
    env, over = gym.make("CartPole-v1"), False
    states = [env.reset(seed=3)[0]]
    while not over:
        state, _, over, _, _ = env.step(1)
        states.append(state)
    assert np.array_equal(episode.states, states)


class Nested(gym.Env):
    """Takes a dict of actions, and writes every frame into one buffer."""

    action_space = gym.spaces.Dict(arm=gym.spaces.Box(-1, 1, (2,)), hand=gym.spaces.Box(0, 1, (1,)))
    frame = np.zeros((16, 16, 3), np.uint8)

    def reset(self, *, seed=None, options=None):
        return {"pixels": {"front": self.frame}, "qpos": np.zeros(2), "text": "go"}, {}

    def step(self, action):
        self.frame += 1
        self.action = action
        return self.reset()[0], 0.0, False, False, {"success": True, "why": None}


def test_nested_spaces_are_flattened_and_buffers_copied():
    simulator = GymSimulator(env := Nested())
    simulator.reset(0)
    before = simulator.observe()
    simulator.step(np.array([0.5, -0.5, 1]))
    after = simulator.observe()
    assert {name: value.tolist() for name, value in env.action.items()} == {
        "arm": [0.5, -0.5],
        "hand": [1],
    }
    assert (after.images["pixels/front"] == before.images["pixels/front"] + 1).all()
    assert after.facts["success"]
    assert after.facts["action_limits"].tolist() == [[-1, 1], [-1, 1], [0, 1]]


def test_a_step_that_waits_counts_against_the_budget_though_it_uses_no_cpu():
    check = ScreenIsAffordable(episodes=3600, budget_hours=0.002 * toy_arm.HORIZON)
    facts = survey(toy_arm.slow, [check], seed=0)
    assert "One worker would need" in Findings(check, {"slow": facts}).problems[0]


def select(env=(), kwargs=None, switch=(), squint=None):
    option = SimpleNamespace(
        simgate_env=env, simgate_env_kwargs=kwargs, simgate_env_switch=switch, simgate_squint=squint
    )
    selection = Selection()
    selection.read(SimpleNamespace(option=option, invocation_params=SimpleNamespace(dir=Path())))
    return selection.subjects


def test_the_twin_is_the_default_and_can_stand_beside_others():
    assert len(select()) == 8
    assert len(select(["twin", "my.envs:lab/Pick-v0"], squint="squint")) == 17


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kwargs": "{}"}, "name the environment"),
        ({"env": ["A-v0"], "kwargs": "g=1"}, "JSON object"),
        ({"env": ["A-v0"], "switch": ["overlay"]}, "JSON object"),
        ({"env": ["A-v0"], "switch": ["a={}", "a={}"]}, "name of its own"),
        ({"env": ["A-v0"], "switch": ["camera:top={}"]}, "nothing to be compared with"),
        ({"env": ["a:A-v0", "b:A-v0"]}, "two environments"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(pytest.UsageError, match=words):
        select(**options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"env": ["no_such_module:A-v0"]}, "PYTHONPATH"),
        ({"env": ["CartPol-v1"]}, "Did you mean: `CartPole`"),
        ({"squint": "no_such_folder"}, "not a checkout of Squint"),
    ],
)
def test_an_environment_that_cannot_be_found_stops_the_run(options, words):
    with pytest.raises(SetupError, match=words):
        next(iter(select(**options).values()))()
