"""All that is shown about one gate or verdict, for the overview and for Allure alike."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pytest_simgate.design.design import Design
from pytest_simgate.report import suspects
from pytest_simgate.report.interval_pictures import (
    interval_picture,
    quantity,
    sequential_path,
    thumbnail,
)
from pytest_simgate.report.run import Media, Run, allure_id
from pytest_simgate.report.seed_pictures import seed_picture
from pytest_simgate.report.suspects import Flips, Shot, Suspect
from pytest_simgate.report.svg import Drawing
from pytest_simgate.report.terms import terms_in
from pytest_simgate.report.videos import can_replay, stored_video
from pytest_simgate.results import describe
from pytest_simgate.results.describe import Shown, gate_name, interval_text, titled
from pytest_simgate.results.summary import EstimateEntry, ExactCheckEntry, FindingEntry, GateEntry

MAX_PICTURED_PER_GATE = 24
MAX_PICTURED = 300
MAX_FLIPS_LINKED = 10_000
MAX_EMBEDDED_BYTES = 8_000_000  # base64 makes it 10.7 MB of the page's 25


@dataclass(frozen=True)
class Exhibit:
    """A seed worth a look."""

    shot: Shot
    why: str
    divergence: str
    video: Media | None
    captions: list[str]  # of its cases, from the left
    commands: dict[str, str]  # by what each does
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
    flips: list[Flips] = field(default_factory=list)
    is_decisive: bool = False
    remark: str = ""  # on how far the value can be trusted


@dataclass(frozen=True)
class Card:
    gate: GateEntry
    measurements: list[Measurement]
    films: list[Exhibit]
    attachments: list[Media]
    videos: list[Media]

    @property
    def is_verdict(self) -> bool:
        return isinstance(self.gate, FindingEntry)

    @property
    def title(self) -> str:
        return describe.gate_title(self.gate)

    @property
    def parameters(self) -> str:
        return gate_name(self.gate).partition("[")[2].removesuffix("]")

    @property
    def allure_id(self) -> str:
        return allure_id(self.gate.id)

    @property
    def headline(self) -> Measurement | None:
        """What explains the status: a check that did not hold, or else the first one."""
        checked = [each for each in self.measurements if each.checks]
        if decisive := [each for each in self.measurements if each.is_decisive and self.is_verdict]:
            return decisive[0]
        unsettled = (each for each in reversed(checked) if not each.is_settled)
        blame = unsettled if self.gate.status != "passed" else ()
        return next(iter([*blame, *checked, *self.measurements]), None)

    @property
    def exhibits(self) -> list[Exhibit]:
        return [*self.films, *(each for m in self.measurements for each in m.exhibits)]

    @property
    def first_video(self) -> Exhibit | None:
        """Of what the card rests on."""
        decisive = (each for m in self.measurements if m.is_decisive for each in m.exhibits)
        return next((each for each in decisive if each.video), None)

    @property
    def gist(self) -> str:
        """The words that show while the card is folded."""
        headline = self.headline
        said = [headline.quantity, headline.value, *headline.checks] if headline else []
        return " ".join([self.gate.status, self.title, *said])

    @property
    def terms(self) -> list[tuple[str, str]]:
        said = (" ".join([m.label, m.value, *m.checks, m.small_print]) for m in self.measurements)
        return terms_in(self.gate.description, self.gate.status, *self.gate.notes, *said)

    @property
    def media(self) -> list[Media]:
        attached = (file for each in self.exhibits for file in each.attachments)
        return list(dict.fromkeys([*self.attachments, *self.videos, *attached]))


class Cards:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._divergence = cache(lambda shot: suspects.divergence_text(run, shot))
        self._pictures_left, self._flips_left = MAX_PICTURED, MAX_FLIPS_LINKED
        self.videos: dict[Shot, Media] = {}
        self.linked_flips: set[Flips] = set()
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
        is_verdict = isinstance(gate, FindingEntry)
        estimates = describe.shown_estimates(gate, self._run.gates if is_verdict else ())
        allowed, listed = min(MAX_PICTURED_PER_GATE, self._pictures_left), set[Flips]()
        measurements = [
            *(self._estimate(gate, e, n < allowed, listed) for n, e in enumerate(estimates)),
            *(self._exact(c, n < allowed) for n, c in enumerate(gate.exact_checks)),
        ]
        self._pictures_left -= sum(bool(each.pictures) for each in measurements)
        films = self._exhibits(suspects.requested(gate))
        shots = [each.shot for each in films]
        for each in measurements:
            shots += (exhibit.shot for exhibit in each.exhibits)
            shots += (s for flips in each.flips if flips in self.linked_flips for s in flips.shots)
        videos = {shot: video for shot in shots if (video := stored_video(self._run, shot))}
        self.videos |= videos
        attachments = self._run.attachments(gate.attachments)
        return Card(gate, measurements, films, attachments, list(videos.values()))

    def _design(self, entry: EstimateEntry | ExactCheckEntry) -> Design:
        return self._run.designs[entry.recipe.columns[0].experiment]

    def _estimate(
        self, gate: GateEntry, shown: Shown, is_pictured: bool, listed: set[Flips]
    ) -> Measurement:
        run, estimate, pictures = self._run, shown.estimate, {}
        if is_pictured:
            named = [mover.seed for mover in estimate.movers]
            looks = self._looks(gate, estimate)
            pictures = {
                "interval": interval_picture(estimate),
                "seeds": seed_picture(run.table, self._design(estimate), estimate.recipe, named),
                "sequential path": sequential_path(looks) if len(looks) > 1 else None,
            }
        flips = [each for each in suspects.flips(run, estimate) if each not in listed]
        listed.update(flips)
        for each in flips * (not run.is_imported):
            if each not in self.linked_flips and len(each.seeds) <= self._flips_left:
                self._flips_left -= len(each.seeds)
                self.linked_flips.add(each)
        p_value = estimate.p_value
        method = f"{estimate.confidence * 100:.4g}% {estimate.method}"
        facts = [f"n = {estimate.n:,}", method, estimate.caveat]
        facts.insert(2, "" if p_value is None else f"p = {p_value:.2g}")
        has_exhibits = (is_pictured or shown.is_decisive) and not run.is_imported
        return Measurement(
            label=titled(estimate.label, self._design(estimate)),
            quantity=quantity(estimate.recipe),
            value=interval_text(estimate),
            checks=shown.checks,
            small_print=" · ".join(filter(None, facts)),
            is_settled=shown.outcomes == {"holds"},
            thumbnail=thumbnail(estimate) if shown.checks else None,
            pictures={name: each for name, each in pictures.items() if each},
            exhibits=self._exhibits(self._suspects(estimate)) if has_exhibits else [],
            flips=flips,
            is_decisive=shown.is_decisive,
            remark=describe.NO_INTERVAL_TESTED * describe.tests_no_interval(gate),
        )

    def _suspects(self, estimate: EstimateEntry) -> list[Suspect]:
        """Those that contributed most, after the most telling seed that has a video."""
        movers = dict(suspects.movers(estimate))
        shots = suspects.telling_shots(self._run, estimate)[:MAX_PICTURED]
        filmed = [shot for shot in shots if stored_video(self._run, shot)][:1]
        return [Suspect(shot, movers.get(shot, "")) for shot in dict.fromkeys([*filmed, *movers])]

    def _exact(self, check: ExactCheckEntry, is_pictured: bool) -> Measurement:
        design = self._design(check)
        picture = seed_picture(self._run.table, design, check.recipe) if is_pictured else None
        return Measurement(
            label=titled(check.claim, design),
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
            commands = {"Run it again": run.rerun_command(shot[0])}
            if can_replay(run, shot):
                commands["Film it"] = run.replay_command(shot)
            records = filter(None, map(run.records.get, shot))
            attached = run.attachments(each for record in records for each in record.attachments)
            video, captions = stored_video(run, shot), list(map(run.cell_title, shot))
            divergence = self._divergence(shot)
            exhibits.append(Exhibit(shot, why, divergence, video, captions, commands, attached))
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
