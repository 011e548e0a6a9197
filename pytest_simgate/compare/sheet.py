"""Episodes as named columns, whichever format they came from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pytest_simgate.compare.cells import Key, as_key
from pytest_simgate.errors import SimgateError


class ResultsError(SimgateError):
    """A results file cannot be read, or two cannot be compared, as asked."""


def column_name(header: object) -> str:
    """`Task ID`, `task-id` and `taskId` are all `task_id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", "_", str(header))
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def listed(items: Iterable[object], most: int = 12) -> str:
    names = [str(item) for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + more


@dataclass(frozen=True)
class Sheet:
    source: str
    columns: Mapping[str, Sequence[Any]]
    places: Sequence[int]  # where each row is in the file, for messages
    place_kind: str = "line"
    repeated: frozenset[str] = frozenset()  # names that head more than one column

    @classmethod
    def from_records(
        cls, source: str, records: Sequence[dict[str, Any]], places: Sequence[int], place_kind: str
    ) -> "Sheet":
        """Nested objects, such as `metrics`, lend their fields unless the name is taken."""
        columns: dict[str, list[Any]] = {}
        repeated = set()
        levels = [records]
        for level in levels:
            outer = set(columns)
            for field in {field: None for record in level for field in record}:
                cells, name = [record.get(field) for record in level], column_name(field)
                if dict in set(map(type, cells)):
                    levels.append([cell if isinstance(cell, dict) else {} for cell in cells])
                elif name not in columns:
                    columns[name] = cells
                elif name not in outer or cells != columns[name]:
                    repeated.add(name)
        return cls(source, columns, places, place_kind, frozenset(repeated))

    def __len__(self) -> int:
        return len(self.places)

    def place(self, row: int) -> str:
        return f"{self.source}, {self.place_kind} {self.places[row]}"

    def first_of(self, names: Iterable[str]) -> str | None:
        """The first of these columns that has any value."""
        for name in names:
            if any(cell not in (None, "") for cell in self.columns.get(name, ())):
                return name
        return None

    def column(self, header: str) -> Sequence[Any]:
        name = column_name(header)
        if name in self.repeated:
            raise ResultsError(f"{self.source} has two columns named {name}: rename one")
        if name not in self.columns:
            raise ResultsError(
                f"{self.source} has no column {header!r}; its columns: {listed(self.columns, 30)}"
            )
        return self.columns[name]

    def keys(self, header: str) -> list[Key]:
        return list(map(as_key, self.column(header)))

    def levels(self, header: str) -> list[Key]:
        return list(dict.fromkeys(self.keys(header)))

    def where(self, header: str, value: str) -> "Sheet":
        wanted, keys = as_key(value), self.keys(header)
        rows = [row for row, key in enumerate(keys) if key == wanted]
        if not rows:
            raise ResultsError(
                f"{self.source} has no row whose {header} is {value!r}; "
                f"it has: {listed(dict.fromkeys(keys))}"
            )
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, places=[self.places[row] for row in rows])
