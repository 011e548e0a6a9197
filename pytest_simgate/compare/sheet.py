"""Episodes as named columns, whichever format they came from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_simgate.compare import headers
from pytest_simgate.compare.cells import Key, as_key, as_text, each_read
from pytest_simgate.compare.headers import column_name
from pytest_simgate.errors import SimgateError


class ResultsError(SimgateError):
    """A results file cannot be read, or two cannot be compared, as asked."""


def listed(items: Iterable[object], most: int = 12) -> str:
    """Quoted as the options take them, where a name has a comma."""
    names = [f'"{item}"' if "," in str(item) else str(item) for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + more


def by_field(records: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    fields = {name: None for record in records for name in record}
    return {name: [record.get(name) for record in records] for name in fields}


def identity(group: Mapping[str, Any]) -> dict[str, Any]:
    """The task or policy that an object names for all the episodes within it."""
    return {
        name: value
        for name, value in group.items()
        if column_name(name) in headers.IDENTITY and isinstance(value, str | int)
    }


@dataclass(frozen=True)
class Sheet:
    source: str
    columns: Mapping[str, Sequence[Any]]
    places: Sequence[object]  # where each row is in the file, for messages
    place_kind: str = "line"
    repeated: frozenset[str] = frozenset()  # names that head more than one column
    units: Mapping[str, set[str]] = field(default_factory=dict)  # declared above the cells
    episode_key: str | None = None  # a column by which its format promises the same start
    marks_errors: bool = False  # its format does, so a column named `crashed` is the robot's
    _keys: dict[str, list[Key]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_fields(
        cls, source: str, fields: Mapping[str, list[Any]], places: Sequence[object], kind: str
    ) -> "Sheet":
        """Nested objects, such as `metrics`, lend their fields unless the name is taken."""
        columns: dict[str, list[Any]] = {}
        repeated = set()
        levels = [("", fields)]
        for parent, level in levels:
            outer = set(columns)
            for header, cells in level.items():
                name, types = column_name(header), set(map(type, cells))
                if f"{parent}_{name}" in headers.IDENTITY:
                    name = f"{parent}_{name}"
                if dict in types and name not in headers.ERROR:
                    levels.append((name, by_field([c if type(c) is dict else {} for c in cells])))
                    continue
                if types & {dict, list}:
                    cells = [str(c or "") if type(c) in (dict, list) else c for c in cells]
                if name not in columns:
                    columns[name] = cells
                elif name not in outer or cells != columns[name]:
                    repeated.add(name)
        return cls(source, columns, places, kind, frozenset(repeated))

    @classmethod
    def stacked(cls, source: str, parts: Mapping[str, "Sheet"]) -> "Sheet":
        """The named parts, one below the other."""
        sheets = list(parts.values())
        columns = {
            name: [cell for each in sheets for cell in each.columns.get(name, [None] * len(each))]
            for name in {name: None for each in sheets for name in each.columns}
        }
        return replace(
            sheets[0],
            source=source,
            columns=columns,
            places=[f"{place} of {name}" for name, each in parts.items() for place in each.places],
            repeated=frozenset(name for each in sheets for name in each.repeated),
            units={n: {u for each in sheets for u in each.units.get(n, ())} for n in columns},
        )

    def __len__(self) -> int:
        return len(self.places)

    def place(self, row: int) -> str:
        return f"{self.source}, {self.place_kind} {self.places[row]}"

    def present(self, names: Iterable[str]) -> list[str]:
        """Those of these columns that have any value."""
        return [name for name in names if any(map(as_text, self.columns.get(name, ())))]

    def first_of(self, names: Iterable[str]) -> str | None:
        return next(iter(self.present(names)), None)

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
        if header not in self._keys:
            self._keys[header] = each_read(as_key, self.column(header))
        return self._keys[header]

    def filled_keys(self, header: str, remedy: str = "Fill it in") -> list[Key]:
        if "" in (keys := self.keys(header)):
            raise ResultsError(f"{self.place(keys.index(''))}: {header} is empty. {remedy}")
        return keys

    def levels(self, header: str) -> dict[Key, str]:
        """Each value, and how it was first written."""
        levels: dict[Key, str] = {}
        for cell in dict.fromkeys(self.column(header)):
            levels.setdefault(as_key(cell), as_text(cell))
        return levels

    def labels(self, names: Iterable[str], rows: Iterable[int]) -> list[str]:
        columns = list(map(self.column, names))
        return ["/".join([as_text(cells[row]) for cells in columns]) for row in rows]

    def take(self, rows: Sequence[int]) -> "Sheet":
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, places=[self.places[row] for row in rows])

    def where(self, header: str, value: str) -> "Sheet":
        wanted = as_key(value)
        rows = [row for row, key in enumerate(self.keys(header)) if key == wanted]
        if not rows:
            raise ResultsError(
                f"{self.source} has no row whose {header} is {value!r}; "
                f"it has: {listed(self.levels(header).values())}"
            )
        return self.take(rows)
