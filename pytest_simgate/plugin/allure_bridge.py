"""Catches `allure.attach`, so that attachments travel home with the item's outcome."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import allure_commons
import pytest

from pytest_simgate.plugin.attempt import Attempt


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


_CATCHER = _Catcher()
allure_commons.plugin_manager.register(_CATCHER)


@contextmanager
def allure_bridge(item: pytest.Item, attempt: Attempt) -> Iterator[None]:
    _CATCHER.attempt = attempt
    try:
        yield
    finally:
        _CATCHER.attempt = None
