"""What the page needs to show any one episode, which is too many to write out as HTML."""

from collections import defaultdict
from typing import Any

from pytest_simgate.design.design import Case
from pytest_simgate.report.cards import Cards
from pytest_simgate.report.run import Run, allure_id
from pytest_simgate.report.suspects import Flips, Shot, baseline_of, divergence_text
from pytest_simgate.report.videos import can_replay

MAX_VALUES = 300_000  # about 2 MB
# Commands differ only in the seed, so each is written once and cut where the seed goes.
_ANY_SEED = 918_273_645_546_372_819


class EpisodeIndex:
    """A view is a cell, or a cell beside another. With a seed it gives one or two episodes."""

    def __init__(self, run: Run, cards: Cards, *, lists_cases: bool) -> None:
        self._run, self._cards, self._lists_cases = run, cards, lists_cases
        self._cells: dict[Case, list[Case]] = defaultdict(list)
        for case in run.records:
            self._cells[_cell(case)].append(case)
        self._views: dict[Shot, Shot] = {}  # and one of its shots
        self.findable: dict[str, dict[int, str]] = defaultdict(dict)  # titles, by experiment
        for cell in (Case(e.experiment, _ANY_SEED, e.arm, e.tier) for e in run.summary.cells):
            for case in self._cells.get(cell, [])[:1]:
                other = baseline_of(run, case)
                view = self._view((case, other) if other else (case,))
                self.findable[case.experiment][view] = run.cell_title(case)

    def view_of(self, flips: Flips) -> int:
        return self._view(flips.shots[0])

    def _view(self, shot: Shot) -> int:
        self._views.setdefault(cells := tuple(map(_cell, shot)), shot)
        return list(self._views).index(cells)

    def data(self) -> dict[str, Any]:
        """Once every view has been asked for."""
        run, cards = self._run, self._cards
        videos: dict[Shot, dict[str, object]] = defaultdict(dict)
        for shot, video in cards.videos.items():
            if video.path in cards.embedded:
                entry = [video.path.name, video.type, divergence_text(run, shot)]
                videos[tuple(map(_cell, shot))][str(shot[0].seed)] = entry
        places, kept = {cell: n for n, cell in enumerate(self._cells)}, self._within_budget()
        views = [
            {
                "cells": [places[cell] for cell in cells],
                "videos": videos[cells],
                "rerun": _around_seed(run.rerun_command(cells[0])),
                "replay": can_replay(run, shot) and _around_seed(run.replay_command(cells)),
            }
            for cells, shot in self._views.items()
        ]
        cells = [self._cell_data(cell, kept) for cell in self._cells]
        return {"views": views, "cells": cells, "isWhole": len(kept) == len(run.records)}

    def _within_budget(self) -> set[Case]:
        records, kept, room = self._run.records, set[Case](), MAX_VALUES
        flipped = (case for each in self._cards.linked_flips for s in each.shots for case in s)
        errored = (case for case, record in records.items() if record.status != "ok")
        for case in dict.fromkeys([*sorted(flipped), *errored, *records]):
            if (room := room - len(records[case].metrics) - 2) < 0:
                break
            kept.add(case)
        return kept

    def _cell_data(self, cell: Case, kept: set[Case]) -> dict[str, Any]:
        run = self._run
        texts = {case: run.metric_texts(case) for case in self._cells[cell] if case in kept}
        names = list(dict.fromkeys(name for each in texts.values() for name in each))
        episodes = {
            str(case.seed): [
                allure_id(str(case)) if self._lists_cases else "",
                run.records[case].error or "",
                *(each.get(name, "") for name in names),
            ]
            for case, each in texts.items()
        }
        return {"title": run.cell_title(cell), "metrics": names, "episodes": episodes}


def _cell(case: Case) -> Case:
    return case._replace(seed=_ANY_SEED)


def _around_seed(command: str) -> list[str]:
    return command.split(str(_ANY_SEED))
