"""allure-results/, written from the run folder so that crashed and remote cases are in it."""

import json
import shutil
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from markupsafe import Markup

from pytest_simgate.design.design import Case
from pytest_simgate.report import allure_labels
from pytest_simgate.report.cards import Card, Cards
from pytest_simgate.report.run import Media, Run, md5
from pytest_simgate.results.describe import measurements, telling_means
from pytest_simgate.results.record import Record
from pytest_simgate.results.summary import CellEntry, FindingEntry

FOLDER = "allure-results"
MAX_LISTED_CASES = 2500
MAX_SINGLED_OUT = 200  # cases that keep a page of their own once the rest are summarised
METRICS_PER_CASE = 50


def environment(run: Run) -> dict[str, str]:
    provenance = run.summary.provenance
    changed = " with uncommitted changes" * bool(provenance["uncommitted_changes"])
    return {
        "started": run.summary.started,
        "commit": f"{provenance['commit'] or 'none'}{changed}",
        "cpu": provenance["cpu"],
        "graphics_driver": provenance["graphics_driver"],
        **{f"policy.{name}": spec for name, spec in provenance["policies"].items()},
        **provenance["versions"],
    }


class AllureResults:
    def __init__(self, run: Run, cards: Cards) -> None:
        self._run, self._cards = run, cards
        self._videos = {shot[0]: [video] for shot, video in cards.videos.items()}
        self._folder = run.folder.path / FOLDER
        self._clock_ms = int(datetime.fromisoformat(run.summary.started).timestamp() * 1000)

    def write(self, *, lists_cases: bool) -> None:
        if self._folder.exists():
            shutil.rmtree(self._folder)
        self._folder.mkdir()
        # Allure orders by start, so what decides the run is written first.
        for card in self._cards.findings:
            self._write_card(card, "verdict")
        for card in self._cards.gates:
            self._write_card(card, "gate")
        for record in self._run.records.values() if lists_cases else self._singled_out():
            self._write_case(record)
        for cell in self._run.summary.cells:
            for kind in ("missing", "not_needed", *(() if lists_cases else ("ok", "errors"))):
                if cell.counts[kind]:
                    self._write_cell(cell, kind)
        (self._folder / "categories.json").write_text(json.dumps(allure_labels.CATEGORIES))
        # JSON's escapes are also those of a .properties file.
        lines = (
            f"{json.dumps(k)[1:-1]}={json.dumps(v)[1:-1]}\n"
            for k, v in environment(self._run).items()
        )
        (self._folder / "environment.properties").write_text("".join(lines))

    def _singled_out(self) -> Iterator[Record]:
        records = self._run.records
        cards = [*self._cards.gates, *self._cards.findings]
        errored = (case for case, record in records.items() if record.status != "ok")
        shown = (case for card in cards for each in card.exhibits for case in each.shot)
        attached = (case for case, record in records.items() if record.attachments)
        cases = dict.fromkeys([*islice(errored, MAX_SINGLED_OUT // 2), *shown, *attached])
        return islice(filter(None, map(records.get, cases)), MAX_SINGLED_OUT)

    def _write_card(self, card: Card, kind: str) -> None:
        run, gate = self._run, card.gate
        name = f"{card.title} [{card.parameters}]" if card.parameters else card.title
        status, message = gate.status, gate.message
        lines = measurements(gate)
        if isinstance(gate, FindingEntry):
            name = f"Verdict: {gate.verdict or 'none'}"
            status = status if gate.verdict or status == "failed" else "skipped"
            message = message or "no verdict"
            lines = [run.designs[gate.experiment].question, gate.sentence, *lines]
        elif status in ("failed", "inconclusive"):
            lines = run.explain(gate)
            if (blamed := card.headline) and not blamed.is_settled:
                message = f"{blamed.label} {blamed.value}; {'; '.join(blamed.checks)}"
        pictures = [
            (f"{each.label}: {subject}", picture.file())
            for each in card.measurements
            for subject, picture in each.pictures.items()
        ]
        result = {
            **allure_labels.of_gate(gate.id, gate.experiment, gate.stage, kind),
            **allure_labels.outcome(status, message),
            "name": name,
            "fullName": gate.id,
        }
        if gate.message and message != gate.message:
            result["statusDetails"]["trace"] = gate.message
        self._write(result, gate.duration_s, [gate.description, *lines], card.media, pictures)

    def _write_case(self, record: Record) -> None:
        run, case = self._run, record.case
        stage = run.designs[case.experiment].stage_of(case.arm, case.tier).name
        metrics = list(run.metric_texts(case).items())[:METRICS_PER_CASE]
        result = {
            **allure_labels.of_case(case, stage),
            # A robot that fails its task is a measurement, so only an error is red.
            **allure_labels.outcome(
                "passed" if record.status == "ok" else "error", record.error or ""
            ),
            # Allure searches names alone, so each ends with what tells it from every other.
            "name": "  ·  ".join(
                [f"seed {case.seed}", *(f"{n}: {v}" for n, v in metrics[:1]), case.label]
            ),
            "fullName": str(case),
        }
        # A parameter weighs several times its text in the page, so most metrics are text.
        result["parameters"] += [allure_labels.parameter(*each) for each in metrics[:3]]
        measured = ", ".join(f"{name} = {value}" for name, value in metrics)
        self._write(
            result,
            record.duration_s,
            [measured, f"Rerun: {run.rerun_command(case)}"],
            [*run.attachments(record.attachments), *self._videos.get(case, [])],
        )

    def _write_cell(self, cell: CellEntry, kind: str) -> None:
        """One entry stands for many cases."""
        what, status = {
            "ok": ("episodes, summarised", "passed"),
            "errors": ("cases errored", "error"),
            "missing": ("cases never ran", "skipped"),
            "not_needed": ("cases were not needed", "skipped"),
        }[kind]
        name = f"{cell.counts[kind]:,} {what}"
        result = allure_labels.of_case(Case(cell.experiment, 0, cell.arm, cell.tier), cell.stage)
        key = "/".join([cell.experiment, cell.tier, cell.arm, kind])
        result |= allure_labels.outcome(status, name)
        result |= {"name": name, "fullName": key, "testCaseId": key, "historyId": key}
        means = islice(telling_means(cell).items(), METRICS_PER_CASE * (kind == "ok"))
        result["parameters"][:1] = [
            allure_labels.parameter(f"mean {n}", f"{v:.4g}") for n, v in means
        ]
        self._write(result, 0, ["Every record is in episodes.jsonl."] * (status != "skipped"))

    def _write(
        self,
        result: dict[str, Any],
        duration_s: float,
        paragraphs: list[str],
        media: Iterable[Media] = (),
        pictures: Iterable[tuple[str, bytes]] = (),
    ) -> None:
        uuid = md5(result["testCaseId"])
        files = [(name, "image/svg+xml", ".svg", body) for name, body in pictures]
        for each in media:
            if each.path in self._cards.embedded:
                files.append((each.name, each.type, each.path.suffix, each.path.read_bytes()))
            else:
                paragraphs.append(left_out(each))
        attachments = []
        for number, (name, media_type, suffix, body) in enumerate(files):
            # Allure shows a file as missing from the second result that names it.
            source = f"{uuid}-{number}-attachment{suffix}"
            (self._folder / source).write_bytes(body)
            attachments.append({"name": name, "type": media_type, "source": source})
        self._clock_ms += 1
        result |= {
            "uuid": uuid,
            "start": self._clock_ms,
            "stop": self._clock_ms + round(duration_s * 1000),
            # `description` would be read as Markdown.
            "descriptionHtml": "".join(Markup("<p>{}</p>").format(p) for p in paragraphs if p),
            "attachments": attachments,
        }
        (self._folder / f"{uuid}-result.json").write_text(json.dumps(result))


def left_out(media: Media) -> str:
    where = Path(*media.path.parts[-2:]).as_posix()
    return f"{media.name} did not fit in this page. It is {where} in the run folder."
