"""The footage that counts as real, and a moment of the simulation to set beside each frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pytest_simgate.honesty.judge import Encoder, Judge
from pytest_simgate.honesty.poses import MIN_EPISODES, Pose
from pytest_simgate.importing import import_named
from pytest_simgate.rollout.episode import Episode, Policy, run_episode
from pytest_simgate.rollout.observation import Array
from pytest_simgate.rollout.replay import Trace

FIRST_SEED = 1000  # of the episodes that pose the simulator


@dataclass(frozen=True)
class StandIn:
    """Simulated footage that plays the part of real footage until --simgate-reference is given.

    `load()` returns an object with `episodes`, each an Episode of the task, and
    `frame(episode, tick)`. `notice` heads the report, and `caveat` follows any finding on honesty.
    """

    load: Callable[[], Any]
    notice: str
    caveat: str = ""


class Moment(NamedTuple):
    seed: int
    trace: Trace
    tick: int


@dataclass(frozen=True)
class Reference:
    name: str
    lengths: Sequence[int]
    frame: Callable[[Pose], Array]
    moment: Callable[[Pose], Moment]


class Realism:
    """A run's footage, the team's own or else the stand-in, and its judge. Both load on first use.

    `poser()` gives the simulator, and the policy whose episodes pose it beside a team's footage.
    """

    def __init__(
        self,
        path: Path | None,
        stand_in: StandIn | None,
        encoder: str | None,
        poser: Callable[[], tuple[Any, Policy]],
    ) -> None:
        self._path, self._stand_in, self._encoder, self._poser = path, stand_in, encoder, poser
        self.notice = (
            stand_in.notice if stand_in else "Real footage." * bool(path)
        )  # empty for none
        self.caveat = stand_in.caveat if stand_in and not path else ""

    @cached_property
    def reference(self) -> Reference:
        if self._path:
            return _recorded(self._path, *self._poser())
        assert self._stand_in
        return _stood_in(self._stand_in)

    @cached_property
    def judge(self) -> Judge:
        return Judge(_encoder(self._encoder), self.reference.lengths, self.reference.frame)


def _encoder(name: str | None) -> Encoder:
    if name and ":" in name:
        return import_named(name, "encoder")
    from pytest_simgate.honesty.encoder import DEFAULT_ENCODER, PretrainedEncoder

    return PretrainedEncoder(name or DEFAULT_ENCODER)


def _stood_in(stand_in: StandIn) -> Reference:
    rig = stand_in.load()
    return Reference(
        "stand-in rig",
        [len(episode.states) for episode in rig.episodes],
        lambda pose: rig.frame(*pose),
        lambda pose: Moment(FIRST_SEED + pose.episode, rig.episodes[pose.episode].trace, pose.tick),
    )


def _recorded(path: Path, simulator: Any, driver: Policy) -> Reference:
    """A team's footage. It records no object poses, so those come from the driver's episodes."""
    from pytest_simgate.honesty.readers.open import open_footage

    footage = open_footage(path, "wrist", min_episodes=MIN_EPISODES)
    limits_rad = _limits_if_posable(simulator)

    @cache
    def driven(seed: int) -> Episode:
        return run_episode(simulator, driver, seed)

    def moment(pose: Pose) -> Moment:
        recording, seed = footage.episodes[pose.episode], FIRST_SEED + pose.episode
        episode = driven(seed)
        if recording.states is None or limits_rad is None:
            return Moment(seed, episode.trace, pose.tick * len(episode.states) // recording.length)
        states = np.tile(episode.states[0], (recording.length, 1))
        states[:, : len(limits_rad)] = footage.in_radians(recording.states, limits_rad)
        return Moment(seed, {"states": states}, pose.tick)

    return Reference(
        "real footage",
        [episode.length for episode in footage.episodes],
        lambda pose: footage.episodes[pose.episode].frames([pose.tick])[0],
        moment,
    )


def _limits_if_posable(simulator: Any) -> Array | None:
    """Recorded joints can be shown where a state begins with them, and can be taken up again."""
    simulator.reset(FIRST_SEED)
    seen = simulator.observe()
    leads = np.array_equal(simulator.state()[: len(seen.joints_rad)], seen.joints_rad)
    return (
        seen.facts.get("joint_limits_rad") if leads and hasattr(simulator, "observe_at") else None
    )
