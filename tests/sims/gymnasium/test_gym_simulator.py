import numpy as np
import pytest

gym = pytest.importorskip("gymnasium")


from pytest_simgate.rollout.episode import run_episode  # noqa: E402
from pytest_simgate.sims.gymnasium.simulator import GymSimulator  # noqa: E402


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
