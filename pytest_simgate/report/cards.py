"""All that is shown about one gate or verdict, for the overview and for Allure alike."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pytest_simgate.report import suspects
from pytest_simgate.report.interval_pictures import (
    interval_picture,
    quantity,
    sequential_path,
    thumbnail,
)
from pytest_simgate.report.run import Media, Run, md5
from pytest_simgate.report.seed_pictures import seed_picture
from pytest_simgate.report.suspects import Shot, Suspect
from pytest_simgate.report.svg import Drawing
from pytest_simgate.report.videos import can_film, video_path
from pytest_simgate.results.describe import check_text, gate_name, interval_text, rerun_command
from pytest_simgate.results.summary import EstimateEntry, ExactCheckEntry, FindingEntry, GateEntry

MAX_PICTURED_PER_GATE = 24
MAX_PICTURED = 300
MAX_EMBEDDED_BYTES = 8_000_000  # base64 makes it 10.7 MB of the page's 25


@dataclass(frozen=True)
class Exhibit:
    """A seed worth a look."""

    shot: Shot
    why: str
    divergence: str
    video: Media | None
    commands: list[str]
    attachments: list[Media]  # of its cases


@dataclass(frozen=True)
class Measurement:
    """An estimate or an exact check."""

    label: str
    quantity: str  # the label in a word or two
    value: str
    checks: list[str]
    small_print: str
    is_settled: bool  # whether it was checked and every check holds
    thumbnail: Drawing | None
    pictures: dict[str, Drawing]
    exhibits: list[Exhibit]


@dataclass(frozen=True)
class Card:
    gate: GateEntry
    measurements: list[Measurement]
    films: list[Exhibit]
    attachments: list[Media]

    @property
    def is_verdict(self) -> bool:
        return isinstance(self.gate, FindingEntry)

    @property
    def title(self) -> str:
        """The first sentence of the gate's docstring, or else its name in words."""
        function = gate_name(self.gate).partition("[")[0].rpartition("::")[2]
        words = function.removeprefix("test_").replace("_", " ")
        paragraph = " ".join(self.gate.description.partition("\n\n")[0].split())
        return paragraph.partition(". ")[0].removesuffix(".") or words[:1].upper() + words[1:]

    @property
    def parameters(self) -> str:
        return gate_name(self.gate).partition("[")[2].removesuffix("]")

    @property
    def allure_id(self) -> str:
        return md5(md5(self.gate.id))

    @property
    def headline(self) -> Measurement | None:
        """What explains the status: a check that did not hold, or else the first one."""
        checked = [each for each in self.measurements if each.checks]
        unsettled = (each for each in reversed(checked) if not each.is_settled)
        blame = unsettled if self.gate.status != "passed" else ()
        return next(iter([*blame, *checked, *self.measurements]), None)

    @property
    def exhibits(self) -> list[Exhibit]:
        return [*self.films, *(each for m in self.measurements for each in m.exhibits)]

    @property
    def media(self) -> list[Media]:
        videos = (each.video for each in self.exhibits if each.video)
        attached = (file for each in self.exhibits for file in each.attachments)
        return list(dict.fromkeys([*self.attachments, *videos, *attached]))


class Cards:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._divergence = cache(lambda shot: suspects.divergence_text(run, shot))
        self._pictures_left = MAX_PICTURED
        self.gates = [self._card(gate) for gate in run.gates]
        self.findings = [self._card(finding) for finding in run.findings]
        self.embedded = _within_budget(self._all_media())

    def _all_media(self) -> Iterator[Media]:
        cards = [*self.findings, *self.gates]
        yield from (each for card in cards for each in card.attachments)
        yield from (each for card in cards for each in card.media)
        for record in self._run.records.values():
            yield from self._run.attachments(record.attachments)

    def _card(self, gate: GateEntry) -> Card:
        # A gate that asks for the same estimate twice shows it once.
        estimates = {(e.label, e.n, str(e.checks), e.low): e for e in gate.estimates}
        allowed = min(MAX_PICTURED_PER_GATE, self._pictures_left)
        measurements = [
            *(self._estimate(gate, e, n < allowed) for n, e in enumerate(estimates.values())),
            *(self._exact(c, n < allowed) for n, c in enumerate(gate.exact_checks)),
        ]
        self._pictures_left -= sum(bool(each.pictures) for each in measurements)
        films = self._exhibits(suspects.requested(gate))
        return Card(gate, measurements, films, self._run.attachments(gate.attachments))

    def _estimate(self, gate: GateEntry, estimate: EstimateEntry, is_pictured: bool) -> Measurement:
        pictures = {}
        if is_pictured:
            named = [mover.seed for mover in estimate.movers]
            looks = self._looks(gate, estimate)
            pictures = {
                "interval": interval_picture(estimate),
                "seeds": seed_picture(self._run.table, estimate.recipe, named),
                "sequential path": sequential_path(looks) if len(looks) > 1 else None,
            }
        p_value = estimate.p_value
        method = f"{estimate.confidence * 100:.4g}% {estimate.method}"
        facts = [f"n = {estimate.n:,}", method, estimate.caveat]
        facts.insert(2, "" if p_value is None else f"p = {p_value:.2g}")
        return Measurement(
            label=estimate.label,
            quantity=quantity(estimate.recipe),
            value=interval_text(estimate),
            checks=list(dict.fromkeys(map(check_text, estimate.checks))),
            small_print=" · ".join(filter(None, facts)),
            is_settled={check.outcome for check in estimate.checks} == {"holds"},
            thumbnail=thumbnail(estimate),
            pictures={name: each for name, each in pictures.items() if each},
            exhibits=self._exhibits(suspects.movers(estimate)) if is_pictured else [],
        )

    def _exact(self, check: ExactCheckEntry, is_pictured: bool) -> Measurement:
        picture = seed_picture(self._run.table, check.recipe) if is_pictured else None
        return Measurement(
            label=check.claim,
            quantity="",
            value="",
            checks=[check.outcome],
            small_print="",
            is_settled=check.outcome == "holds",
            thumbnail=None,
            pictures={"seeds": picture} if picture else {},
            exhibits=self._exhibits(suspects.offenders(check)),
        )

    def _looks(self, gate: GateEntry, estimate: EstimateEntry) -> list[EstimateEntry]:
        looks = (look for stage in self._run.summary.stages for look in stage.looks)
        tried = (each for look in looks for each in look.gates.get(gate.id, []))
        by_n = {each.n: each for each in tried if each.label == estimate.label}
        return list((by_n | {estimate.n: estimate}).values())

    def _exhibits(self, found: Iterable[Suspect]) -> list[Exhibit]:
        run, exhibits = self._run, []
        for shot, why in found:
            commands = [rerun_command(shot[0], run.summary.rerun, run.designs)]
            if can_film(run, shot):
                commands.append(shlex.join(["simgate", "replay", "RUN", *map(str, shot)]))
            path = video_path(run, shot)
            name = " beside ".join(map(str, shot))
            video = Media(name, "video/webm", path) if path.exists() else None
            records = filter(None, map(run.records.get, shot))
            attached = run.attachments(each for record in records for each in record.attachments)
            exhibits.append(Exhibit(shot, why, self._divergence(shot), video, commands, attached))
        return exhibits


def _within_budget(media: Iterable[Media]) -> set[Path]:
    """The files that fit in the page, taken in order of importance."""
    embedded: set[Path] = set()
    room_bytes = MAX_EMBEDDED_BYTES
    for path in dict.fromkeys(each.path for each in media):
        if (size_bytes := path.stat().st_size) <= room_bytes:
            room_bytes -= size_bytes
            embedded.add(path)
    return embedded
