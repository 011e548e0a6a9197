"""The footage that counts as real, and a moment of the simulation to set beside each frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pytest_simgate.honesty.judge import Encoder, Judge
from pytest_simgate.honesty.poses import MIN_EPISODES, Pose
from pytest_simgate.honesty.readers.declaration import DECLARATION, FootageError
from pytest_simgate.honesty.readers.open import open_footage
from pytest_simgate.honesty.readers.recording import RecordedFootage
from pytest_simgate.honesty.scored_frames import scored_frames
from pytest_simgate.importing import import_named
from pytest_simgate.rollout.episode import Episode, Policy, run_episode
from pytest_simgate.rollout.observation import Array
from pytest_simgate.rollout.replay import Trace

FIRST_SEED = 1000  # of the episodes that pose the simulator


@dataclass(frozen=True)
class StandIn:
    """Simulated footage that plays the part of real footage until `--simgate-reference` is given.

    Args:
        load: Returns an object with `episodes`, each an Episode of the task, and `frame(episode,
            tick)`.
        notice: Heads the report.
        caveat: Follows any finding on how real the frames look.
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
    note: str = ""  # how it was used, for the report


class Realism:
    """A run's footage, the team's own or else the stand-in, and its judge. Both load on first use.

    `poser()` gives the simulator, the policy whose episodes pose it beside a team's footage, and
    the name of its wrist camera.
    """

    def __init__(
        self,
        path: Path | None,
        stand_in: StandIn | None,
        encoder: str | None,
        poser: Callable[[], tuple[Any, Policy, str]],
    ) -> None:
        self._path, self._stand_in, self._encoder, self._poser = path, stand_in, encoder, poser
        self.notice = (
            stand_in.notice if stand_in else "Real footage." * bool(path)
        )  # empty for none
        self.caveat = stand_in.caveat if stand_in and not path else ""
        self._is_checked = False

    def check(self) -> None:
        """Call before an episode. Raises SetupError if a team's footage could not be scored."""
        if self._path and not self._is_checked:
            self.judge.feature(self.reference.frame(self.judge.pose(0, "manipulation")))
            self._is_checked = True

    def describe(self, note: Callable[[str], None]) -> None:
        if self.reference.note:
            note(self.reference.note)

    @cached_property
    def reference(self) -> Reference:
        if self._path:
            return _recorded(self._path, *self._poser())
        assert self._stand_in
        return _stood_in(self._stand_in)

    @cached_property
    def judge(self) -> Judge:
        reference = self.reference  # first, since an encoder takes long to load
        return Judge(_encoder(self._encoder), reference.lengths, reference.frame)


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


def _recorded(path: Path, simulator: Any, driver: Policy, wrist: str) -> Reference:
    """A team's footage. It records no object poses, so those come from the driver's episodes."""
    footage = open_footage(path, wrist, "wrist", min_episodes=MIN_EPISODES)
    if (named := footage.declared.cameras) and not {wrist, "wrist"} & set(named):
        raise FootageError(
            f"{path / DECLARATION} names the cameras {', '.join(named)}, but not the wrist. The "
            'task\'s name comes first, then yours: {"cameras": {"wrist": "NAME"}}'
        )
    joints_rad, posing = _joints_to_pose(footage, simulator)
    shots = scored_frames(footage)

    @cache
    def driven(seed: int) -> Episode:
        return run_episode(simulator, driver, seed)

    def moment(pose: Pose) -> Moment:
        recording, seed = footage.episodes[pose.episode], FIRST_SEED + pose.episode
        episode, tick = driven(seed), shots[pose].tick
        if not joints_rad:
            return Moment(seed, episode.trace, tick * len(episode.states) // recording.length)
        states = np.tile(episode.states[0], (recording.length, 1))
        states[:, : joints_rad[0].shape[1]] = joints_rad[pose.episode]
        return Moment(seed, {"states": states}, tick)

    lengths = [episode.length for episode in footage.episodes]
    camera = f" of {footage.camera}" * bool(footage.camera)
    skipped = f", less those that {DECLARATION} skips" * bool(footage.declared.skip_episodes)
    note = f"The footage is {len(lengths)} episodes{camera}{skipped}. {posing}."
    return Reference("real footage", lengths, lambda pose: shots[pose].frame, moment, note)


def _joints_to_pose(footage: RecordedFootage, simulator: Any) -> tuple[list[Array], str]:
    """Each episode's angles, or none where they cannot be shown, and which it is, in words."""
    states = [episode.states for episode in footage.episodes if episode.states is not None]
    if not states:
        why = "the footage has none"
    elif not np.ptp(np.concatenate(states), axis=0).any():
        why = "its recorded states never change"
    elif (limits_rad := _limits_if_posable(simulator)) is None:
        why = "this task cannot be set to given joint angles"
    elif not (why := (joints := footage.joint_map(limits_rad)).why_unusable()):
        ends = np.cumsum([len(each) for each in states[:-1]])
        posing = "The simulator is drawn at its joint states"
        return np.split(joints.in_radians(joints.recorded), ends), posing
    return [], (
        "WITHOUT RECORDED STATES: the simulator is drawn at its own poses, so a difference in pose "
        f"counts as fakeness. The cause: {why}"
    )


def _limits_if_posable(simulator: Any) -> Array | None:
    """Recorded joints can be shown where a state begins with them, and can be taken up again."""
    simulator.reset(FIRST_SEED)
    seen = simulator.observe()
    leads = np.array_equal(simulator.state()[: len(seen.joints_rad)], seen.joints_rad)
    return (
        seen.facts.get("joint_limits_rad") if leads and hasattr(simulator, "observe_at") else None
    )
