"""What each arm of a wrist protocol hands the policy."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from statistics import fmean, median
from typing import Any

from pytest_simgate.design.design import Case
from pytest_simgate.honesty.reference import Moment
from pytest_simgate.protocols.base import TaskProtocol
from pytest_simgate.protocols.cameras import other_views_of, require_cameras, wrist_among
from pytest_simgate.rollout.episode import Episode, Feed, Policy, run_episode
from pytest_simgate.rollout.feeds import ArmBlur, Blackout, CameraFeed, Freeze, Redraw, Witness
from pytest_simgate.rollout.observation import Array, Observation
from pytest_simgate.rollout.replay import Trace
from pytest_simgate.sims.film import HANDED_FPS, film_handed, revisit

W0, W1, W2, W3, W4 = "W0_baseline", "W1_blackout", "W2_freeze", "W3_arm_blur", "W4_materials"
T1 = "T1_top_blackout"
AGAIN, IDENTITY, STILL = "W0_again", "identity", "hold_still"
TITLES = {
    W0: "normal view (W0)",
    W1: "black wrist view (W1)",
    W2: "frozen wrist view (W2)",
    W3: "blurred arm (W3)",
    W4: "realistic arm (W4)",
    T1: "black control camera (T1)",
    AGAIN: "normal view, again",
    IDENTITY: "feed that changes nothing",
    STILL: "holding still",
}
TREATMENTS = {
    W1: "a black wrist view",
    W2: "a frozen wrist view",
    W3: "the arm blurred",
    W4: "a realistic arm",
    T1: "the control camera black",
}

SecondLook = Callable[[Any, str], Array]  # (simulator, camera) -> its frame with a truer arm


def feeds_of(
    arm: str, wrist: str, controls: Sequence[str], second_look: Callable[[str], Array] | None
) -> list[Feed]:
    feeds: dict[str, list[Feed]] = {
        W0: [],
        AGAIN: [],
        IDENTITY: [CameraFeed(name) for name in (wrist, *controls)],
        W1: [Blackout(wrist)],
        W2: [Freeze(wrist)],
        W3: [ArmBlur(wrist)],
        T1: [Blackout(name) for name in controls],
    }
    if second_look:
        feeds[W4] = [Redraw(wrist, second_look)]
    return feeds[arm]


class FeedProtocol(TaskProtocol):
    """A protocol whose arms are feeds on a task's wrist camera."""

    def __init__(
        self,
        *declaration: Any,
        wrist: str | None,
        control: str | None,
        second_look: SecondLook | None,
        **design: Any,
    ) -> None:
        super().__init__(*declaration, film=partial(self._film), timings=["latency_ms"], **design)
        vars(self.film)["fps"] = HANDED_FPS
        self.titles = dict(TITLES)
        self._wrist, self._control, self.second_look = wrist, control, second_look
        self.freeze(wrist=wrist, control=control, second_look=second_look)

    @cached_property
    def _first_view(self) -> tuple[list[str], list[str]]:
        self.task.reset(self.seeds[0])
        seen = self.task.observe()
        return list(seen.images), list(seen.arm_masks)

    @cached_property
    def wrist(self) -> str:
        cameras = self._first_view[0]
        require_cameras(cameras, [self._control], self.task.name)
        return wrist_among(cameras, self._wrist, self.task.name)

    @cached_property
    def controls(self) -> list[str]:
        """What the positive control blacks out: the wrist itself, if there is no other camera."""
        others = [name for name in self._first_view[0] if name != self.wrist]
        return [self._control] if self._control else others or [self.wrist]

    def other_views(self) -> str:
        """In words, or empty. While any is left, a wrist that seems unused may not be."""
        wrist = self.wrist
        self.task.reset(self.seeds[0])
        views = ", ".join(other_views_of(wrist, self.task.observe()))
        return views and (
            f" No arm changed {views}, which may show the wrist's view too: leave out of the "
            "observation what the policy does not read, and derive the rest inside the policy."
        )

    @property
    def offers_mask(self) -> bool:
        return self.wrist in self._first_view[1]

    def feeds(self, arm: str) -> list[Feed]:
        look = self.second_look and partial(self.second_look, self.task.simulator)
        is_missing = arm == W3 and not self.offers_mask  # only a pilot runs such an arm
        return [] if is_missing else feeds_of(arm, self.wrist, self.controls, look)

    def play(self, policy: Policy, arm: str, seed: int, max_ticks: int | None = None) -> Episode:
        """One episode, whose metrics also say what the policy was handed."""
        feeds, unfed, handed = self.feeds(arm), Witness(), Witness()
        watched: list[Feed] = [unfed, *feeds, handed] if arm == W3 else [*feeds, handed]
        episode = run_episode(self.task, policy, seed, max_ticks=max_ticks, feeds=watched)
        wrist = handed.checksums[self.wrist]
        others = [each[0] for name, each in handed.checksums.items() if name != self.wrist]
        metrics = {
            **episode.metrics,
            "latency_ms": 1000 * median(episode.replan_s),
            "first_wrist_crc": wrist[0],
            "first_others_crc": zlib.crc32(repr(others).encode()),
            "distinct_wrist_frames": len(set(wrist)),
        }
        if arm == T1:
            metrics["control_is_wrist"] = self.wrist in self.controls
        if arm == W3:
            metrics["blurred"] = wrist != unfed.checksums[self.wrist]
            coverage = [
                each for feed in feeds if isinstance(feed, ArmBlur) for each in feed.coverage
            ]
            metrics["mask_coverage"] = fmean(coverage or [0])
        return replace(episode, metrics=metrics)

    def wrist_frame(self, arm: str, moment: Moment) -> Array:
        """What the arm hands over at that moment of an episode."""
        ticks = [0, moment.tick] if arm == W2 else [moment.tick]
        return self._seen(moment, ticks, lambda seen: seen.images[self.wrist], self.feeds(arm))

    def wrist_mask(self, moment: Moment) -> Array:
        return self._seen(moment, [moment.tick], lambda seen: seen.arm_masks[self.wrist], [])

    def _seen(
        self,
        moment: Moment,
        ticks: list[int],
        look: Callable[[Observation], Array],
        feeds: Sequence[Feed],
    ) -> Array:
        return [*revisit(self.task, moment.seed, moment.trace, ticks, look, feeds)][-1]

    def _film(self, case: Case, trace: Trace) -> Iterator[tuple[int, Array]]:
        """The control's first camera above the wrist, as the case's feeds gave them."""
        shown, feeds = list(dict.fromkeys([self.controls[0], self.wrist])), self.feeds(case.arm)
        return film_handed(self.task, case.seed, trace, feeds=feeds, cameras=lambda _: shown)
