"""Runs probes on a subject, and words what one probe found across subjects."""

import io
import math
import traceback
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import allure
import numpy as np
from PIL import Image

from pytest_simgate.errors import SetupError
from pytest_simgate.protocols.preflight.bench import Bench
from pytest_simgate.protocols.preflight.probe import Facts, Probe, under
from pytest_simgate.protocols.preflight.subject import Subject

BROKE, UNMEASURED = "broke", "unmeasured"
_FAULTS = {
    BROKE: "The probe broke off. The traceback is attached to the case, and its last line is among "
    "the run's warnings. Remedy: mend that error, or the arguments that cause it.",
    UNMEASURED: "This environment should have {needs}, and has none. Remedy: restore it.",
}


def survey(subject: Subject, probes: Iterable[Probe], seed: int) -> dict[str, Any]:
    """Every probe's facts, named `probe/fact`. The frames are attached to the running test."""
    bench = Bench(subject, seed)
    found: dict[str, Any] = {}
    for probe in probes:
        facts = _measure(probe, bench)
        if not facts and subject.every_check_applies:
            facts = {UNMEASURED: True}
        found |= {f"{probe.name}/{name}": value for name, value in facts.items()}
    bench.close()
    for name, frame in bench.pictures.items():
        if frame.dtype == np.uint8 and frame.shape[2] == 3:
            Image.fromarray(frame).save(png := io.BytesIO(), "png")
            allure.attach(png.getvalue(), name, allure.attachment_type.PNG)
    return found


def _measure(probe: Probe, bench: Bench) -> Facts:
    try:
        facts = probe.measure(bench)
        if diverged := [name for name in facts if not math.isfinite(facts[name])]:
            raise ArithmeticError(f"{diverged[0]} is not finite: the simulation diverged")
    except SetupError:
        raise
    # Here a simulator that raises is the finding, and the other probes still have theirs.
    except Exception as error:
        allure.attach(traceback.format_exc(), f"{probe.name}: traceback")
        warnings.warn(f"{probe.name}: {type(error).__name__}: {error}", stacklevel=1)
        bench.close()
        return {BROKE: True}
    return facts


class Findings:
    """One probe over several environments. Those that say the same share a line."""

    def __init__(self, probe: Probe, surveys: Mapping[str, Facts]) -> None:
        self.applies = False
        self._count = len(surveys)
        self._facts: dict[str, list[str]] = defaultdict(list)
        self._problems: dict[str, list[str]] = defaultdict(list)
        for name, surveyed in surveys.items():
            facts = under(probe.name, surveyed)
            self.applies |= bool(facts)
            if not facts:
                self._facts[f"does not apply, as it needs {probe.needs}"].append(name)
            elif fault := next((_FAULTS[key] for key in _FAULTS if key in facts), None):
                self._problems[fault.format(needs=probe.needs)].append(name)
            else:
                self._facts[probe.describe(facts)].append(name)
                for problem in probe.problems(facts):
                    self._problems[problem].append(name)

    @property
    def facts(self) -> list[str]:
        return self._lines(self._facts)

    @property
    def problems(self) -> list[str]:
        return self._lines(self._problems)

    def _lines(self, names_by_text: Mapping[str, list[str]]) -> list[str]:
        return [
            f"{f'All {len(names)}' if 1 < len(names) == self._count else ', '.join(names)}: {text}"
            for text, names in names_by_text.items()
        ]
