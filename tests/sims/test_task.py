"""A Task on plain Gymnasium environments and on Simulators."""

import gc
import itertools
from dataclasses import replace

import numpy as np
import pytest

import pytest_simgate as simgate
from pytest_simgate.errors import DesignError, SetupError
from pytest_simgate.rollout.monitor.faults import StateBias
from pytest_simgate.rollout.observation import Frames
from tests.sims.plain_loop import assert_same_as_plain_loop, random_actions

gym = pytest.importorskip("gymnasium")


class Dot(gym.Env):
    """Succeeds on its second tick only, and writes every observation into the same buffers."""

    action_space = gym.spaces.Box(-1, 1, (2,))

    def __init__(self, start=lambda env: env.np_random.random(2), key="is_success"):
        self._start, self._key = start, key
        self._seen = {
            "pixels": np.zeros((3, 16, 16), np.float32),
            "qpos": np.zeros(2),
            "text": "go",
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tick, self.at = 0, np.array(self._start(self), float)
        return self._observation(), {}

    def step(self, action):
        self.tick, self.at = self.tick + 1, self.at + action
        return self._observation(), 0.5, False, self.tick == 12, {self._key: self.tick == 2}

    def _observation(self):
        self._seen["pixels"][:], self._seen["qpos"][:] = 0.5 + self.tick / 100, self.at
        return self._seen


def still(observation):
    return np.zeros(2)


def test_nothing_is_built_until_an_episode_needs_it():
    task = simgate.Task("no_such_module:Thing-v0")
    assert task.name == "Thing-v0"
    with pytest.raises(SetupError, match="PYTHONPATH"):
        simgate.run_episode(task, still, 0)


def test_an_episode_has_success_at_any_tick_return_and_ticks():
    episode = simgate.run_episode(simgate.Task(Dot, max_ticks=50), still, 0)
    assert (episode.task, episode.metrics) == ("Dot", {"success": True, "return": 6.0, "ticks": 12})


def test_success_that_is_never_reported_is_missing_and_not_false():
    task = simgate.Task(Dot, env_kwargs={"key": "other"}, max_ticks=5)
    assert "success" not in simgate.run_episode(task, still, 0).metrics


@pytest.mark.parametrize("answer", [np.nan, 0.05, "False", None, (False, 0.3), {"task": False}])
def test_success_is_a_yes_or_a_no(answer):
    with pytest.raises(SetupError, match="one true or false"):
        simgate.run_episode(simgate.Task(Dot, max_ticks=5, success=lambda _: answer), still, 0)


def test_a_time_limit_truncates_whoever_set_it():
    lasted = {"success": lambda simulator: simulator.truncated}
    ours = simgate.Task(Dot, max_ticks=5, **lasted)
    wrapped = simgate.Task(lambda: gym.wrappers.TimeLimit(Dot(), 5), **lasted)
    for task in (ours, wrapped):
        metrics = simgate.run_episode(task, still, 0).metrics
        assert (metrics["success"], metrics["ticks"]) == (True, 5)


def test_a_task_takes_its_own_success_metrics_and_start():
    def stored_start(env, seed):
        env._start = lambda _: [seed, 0]
        return env.reset()

    task = simgate.Task(
        Dot,
        max_ticks=3,
        start=stored_start,
        success=lambda simulator: simulator.env.at[0] > 10,
        metrics=lambda episode, simulator: {"x": episode.states[-1, 0]},
    )
    found = [simgate.run_episode(task, still, seed).metrics for seed in (7, 11)]
    assert [(each["success"], each["x"]) for each in found] == [(False, 7), (True, 11)]


@pytest.mark.parametrize("name", ["Pendulum-v1", "Reacher-v5", "HalfCheetah-v5"])
def test_observations_equal_the_plain_loops(name):
    pytest.importorskip("gymnasium.envs.mujoco")
    env = gym.make(name)
    actions = random_actions(env.action_space.low, env.action_space.high, 20)
    assert_same_as_plain_loop(simgate.Task(name), lambda s: env.reset(seed=s)[0], env.step, actions)


def test_a_policy_by_name_gets_the_whole_state_and_may_answer_a_whole_number():
    policy = simgate.load_policy(lambda observation: int(observation.state[2:].sum() > 0))
    assert simgate.run_episode(simgate.Task("CartPole-v1"), policy, 0).metrics["ticks"] > 100


def kept_observations(simulator, **options):
    kept = []
    simgate.run_episode(
        simulator, lambda seen: kept.append(seen) or [1, 1], 0, max_ticks=4, **options
    )
    return kept


def test_an_observation_that_is_read_later_shows_its_own_tick():
    kept = kept_observations(simgate.Task(Dot))
    levels = [np.float32(0.5 + tick / 100) for tick in range(4)]
    assert [each.images["pixels"][0, 0, 0] for each in kept] == levels
    assert [each.raw["pixels"][0, 0, 0] for each in kept] == levels


def test_raw_shows_what_the_feeds_did():
    def dimmed(observation):
        return replace(observation, images={"pixels": observation.images["pixels"] / 2})

    task = simgate.Task(Dot)
    plain = kept_observations(task)[1].raw
    black = kept_observations(task, feeds=[simgate.Blackout("pixels"), StateBias(0.25)])[1].raw
    assert black["pixels"].shape == (3, 16, 16) and not black["pixels"].any()
    assert black["qpos"] - plain["qpos"] == pytest.approx([0.25, -0.25])
    assert black["text"] == "go"
    assert (kept_observations(task, feeds=[dimmed])[1].raw["pixels"] == plain["pixels"] / 2).all()


class Lamp:
    def __init__(self, own_frame):
        self._own_frame = own_frame

    def reset(self, seed):
        self.level = seed

    def step(self, action):
        self.level += 1
        return False

    def state(self):
        return np.array([self.level])

    def observe(self):
        frame = np.full((8, 8, 3), 1 + self.level, np.uint8)
        late = Frames({"eye": lambda: np.full((8, 8, 3), self.level, np.uint8)})
        raw = {"eye": frame if self._own_frame else frame.copy()}
        return simgate.Observation(self.state(), {"eye": frame}, late, {"success": True}, raw=raw)


def test_a_simulators_own_raw_is_fed_too_or_else_refused():
    feeds = [simgate.Blackout("eye")]
    assert not kept_observations(Lamp(True), feeds=feeds)[0].raw["eye"].any()
    with pytest.raises(DesignError, match="cannot be found in `raw`"):
        _ = kept_observations(Lamp(False), feeds=feeds)[0].raw


def test_any_simulators_lazy_frames_are_drawn_in_time():
    task = simgate.Task(lambda: Lamp(True), max_ticks=2)
    assert [each.arm_masks["eye"].max() for each in kept_observations(task)] == [0, 1, 2, 3]
    assert simgate.run_episode(task, still, 0).metrics == {"success": True, "ticks": 2}


def counting(step):
    counter = itertools.count()
    return lambda env: [step(next(counter), env), 0]


def _dot_of_a_random_size():
    size = np.random.default_rng().random()
    return Dot(lambda env: env.np_random.random(2) * size)


def _last_seed(env):
    last, env.last = getattr(env, "last", 0), env.np_random_seed
    return last


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Dot(lambda _: np.random.default_rng().random(2)), "when a seed is run again"),
        (lambda: Dot(counting(lambda count, _: count % 2)), "when a seed is run again"),
        (lambda: Dot(lambda _: [0, 0]), "the same episode on seeds"),
        (lambda: Dot(lambda env: env.np_random.random(2) + _last_seed(env)), "remembers"),
        (
            _dot_of_a_random_size,
            "each time it is built",
        ),
        (lambda: gym.make_vec("CartPole-v1", 2), "not a vector"),
        (lambda: 7, "neither a Gymnasium environment nor a Simulator"),
    ],
)
def test_an_environment_that_cannot_be_paired_stops_the_run_with_the_remedy(build, words):
    with pytest.raises(SetupError, match=words):
        simgate.run_episode(simgate.Task(build, max_ticks=5), still, 0)


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: simgate.Task(Dot()), "a function that builds it"),
        (lambda: simgate.Task(Dot, max_ticks=0), "positive whole number"),
        (lambda: simgate.run_episode(simgate.Task(Dot), still, 0), "no time limit"),
        (lambda: simgate.run_episode(simgate.Task("CartPole-v1"), lambda _: [0.5], 0), "whole"),
        (lambda: simgate.run_episode(simgate.Task("Pendulum-v1"), still, 0), "1 finite numbers"),
    ],
)
def test_bad_input_is_named(attempt, words):
    with pytest.raises((DesignError, SetupError), match=words):
        attempt()


def test_no_build_is_freed_while_another_draws():
    class SharesItsContext(gym.Env):
        """As Gymnasium's renderer does on MuJoCo 4, where freeing one blackens the others."""

        action_space, brightness = gym.spaces.Box(-1, 1, (1,)), 200

        def reset(self, *, seed=None, options=None):
            self.at, self.cycle = float(seed), self
            return self.step([0])[0], {}

        def step(self, action):
            frame = np.full((16, 16, 3), self.brightness, np.uint8)
            return {"at": np.array([self.at]), "eye": frame}, 0.0, False, False, {}

        def __del__(self):
            type(self).brightness = 0

    task = simgate.Task(SharesItsContext, max_ticks=2)
    task.reset(0)
    gc.collect()
    task.reset(0)
    assert task.observe().images["eye"].min() == 200
