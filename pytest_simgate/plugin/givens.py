"""What pytest hands a gate besides its own code, for a registration to freeze."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest


@dataclass(frozen=True)
class Givens:
    item: pytest.Function

    @property
    def root(self) -> Path:
        return self.item.config.rootpath

    def values(self) -> Iterator[tuple[str, object]]:
        """Its parameters, its class and its fixtures' functions, each with a name."""
        item = self.item
        if hasattr(item, "callspec"):
            for name, value in item.callspec.params.items():
                yield f"{item.name} {name}", value
        if item.cls:
            yield item.cls.__name__, item.cls
        for name in item._fixtureinfo.argnames:
            yield name, self.asked("getfixturevalue", name)

    def asked(self, method: str, name: str) -> Any:
        """What `getoption`, `getini` or `getfixturevalue` rests on, or None."""
        if method == "getfixturevalue":
            return self._fixture_functions(name) or None
        with suppress(ValueError):
            return getattr(self.item.config, method)(name)
        return None

    def _fixture_functions(self, first: str) -> list[object]:
        names, functions = [first], []
        for name in names:
            for each in self.item.session._fixturemanager.getfixturedefs(name, self.item) or ():
                functions.append(each.func)
                names += [further for further in each.argnames if further not in names]
        return list(functions)
