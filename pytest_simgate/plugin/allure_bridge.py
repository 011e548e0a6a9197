"""Sends `allure.attach` home with the item's outcome, and files --alluredir's results."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import allure_commons
import pytest
from allure_commons.model2 import Label, Parameter, StatusDetails, TestResult

from pytest_simgate.plugin.attempt import Attempt
from pytest_simgate.report import allure_labels


class _Catcher:
    attempt: Attempt | None = None

    @allure_commons.hookimpl
    def attach_data(self, body: Any, name: Any, attachment_type: Any, extension: Any) -> None:
        if self.attempt:
            media_type = getattr(attachment_type, "mime_type", attachment_type) or "text/plain"
            extension = getattr(attachment_type, "extension", extension) or "txt"
            data = body.encode() if isinstance(body, str) else bytes(body)
            self.attempt.attachments.append(
                (str(name or "attachment"), media_type, extension, data)
            )

    @allure_commons.hookimpl
    def attach_file(self, source: Any, name: Any, attachment_type: Any, extension: Any) -> None:
        path = Path(source)
        self.attach_data(
            path.read_bytes(), name or path.name, attachment_type, extension or path.suffix[1:]
        )

    @allure_commons.hookimpl(tryfirst=True)  # before it is written
    def report_result(self, result: TestResult) -> None:
        if self.attempt:
            _file_result(result, self.attempt)


def _file_result(result: TestResult, attempt: Attempt) -> None:
    """As in the run folder's own results, while keeping the user's steps, labels and links."""
    step = attempt.step
    stage = step.stage.partition("/")[2]
    if step.case:
        filed = allure_labels.of_case(step.case, stage)
        metrics = attempt.recorder.metrics if attempt.recorder and not attempt.setback else {}
        filed["parameters"] += [allure_labels.parameter(*each) for each in metrics.items()]
    else:
        filed = allure_labels.of_gate(step.id, step.experiment, stage, step.kind)
    own = [each for each in result.labels if each.name not in allure_labels.SUITE_LABELS]
    taken = {each.name for each in own} - {"tag"}
    result.labels = own + [Label(**each) for each in filed["labels"] if each["name"] not in taken]
    kept = [each for each in result.parameters if each.name not in ("case", "simgate_role")]
    result.parameters = kept + [Parameter(**each) for each in filed["parameters"]]
    result.testCaseId, result.historyId = filed["testCaseId"], filed["historyId"]
    result.titlePath = filed["titlePath"]
    if attempt.setback and "skip" not in attempt.brief:
        outcome = allure_labels.outcome(*attempt.setback)
        result.status = outcome["status"]
        result.statusDetails = result.statusDetails or StatusDetails()
        result.statusDetails.message = outcome["statusDetails"]["message"]


_CATCHER = _Catcher()
allure_commons.plugin_manager.register(_CATCHER)


@contextmanager
def allure_bridge(item: pytest.Item, attempt: Attempt) -> Iterator[None]:
    _CATCHER.attempt = attempt
    try:
        yield
    finally:
        _CATCHER.attempt = None
