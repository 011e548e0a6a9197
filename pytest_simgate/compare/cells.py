"""What a cell means, however it was typed."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, TypeVar

Key = int | str
Meaning = TypeVar("Meaning")

TRUTH = {
    **dict.fromkeys(
        ["true", "t", "yes", "y", "1", "success", "succeeded", "pass", "passed", *"✓✔✅"], True
    ),
    **dict.fromkeys(["false", "f", "no", "n", "0", "failure", "fail", "failed", *"✗✘❌"], False),
}
BLANKS = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "none", "null", "<na>"}
_SAMPLED, _SAMPLED_FOR_RATIOS = 1000, 100
_WHOLE = re.compile(r"[+-]?\d{1,40}(?=([.,]0{1,2})?$)")
_GROUPED = r"[+-]?[1-9]\d{{0,2}}({}\d{{3}})+({}\d*)?"
_COMMA_GROUPED = re.compile(_GROUPED.format(",", r"\."))
_POINT_GROUPED = re.compile(_GROUPED.format(r"\.", ","))
_SPACE_GROUPED = re.compile(_GROUPED.format("[ '’]", "[.,]"))
_UNIT = re.compile(r"(?<=[\d.])\s*([%°]|°?[^\W\d_]+(/[^\W\d_]+)?)$")
_RATIO = re.compile(r"(\d{1,12})\s*(?:/|of|out of)\s*(\d{1,12})(?:\s*\([\d.,]+\s*%\))?")


def each_read(read: Callable[[Any], Meaning], cells: Sequence[Any]) -> list[Meaning]:
    """Most columns repeat a few values, so each is read once."""
    if len(set(cells[:_SAMPLED])) == _SAMPLED:
        return list(map(read, cells))
    meanings = {cell: read(cell) for cell in set(cells)}
    return list(map(meanings.__getitem__, cells))


def as_key(cell: object) -> Key:
    """7, 7.0, "7" and " 007" name the same episode. Text is compared without case."""
    if type(cell) is int:
        return cell
    text = "" if cell is None else unicodedata.normalize("NFKC", str(cell)).strip()
    if text.isdecimal() and len(text) <= 40:
        return int(text)
    return int(whole[0]) if (whole := _WHOLE.match(text)) else text.casefold()


def as_text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def as_truth(cell: object) -> bool | None:
    return TRUTH.get(str(as_key(cell)))


def as_number(cell: object, decimal: str) -> float | None:
    """None unless the cell is a finite number written with this decimal mark."""
    if isinstance(cell, str):
        cell = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
        if _SPACE_GROUPED.fullmatch(cell):
            cell = re.sub("[ '’]", "", cell)
        grouping, grouped = (",", _COMMA_GROUPED) if decimal == "." else (".", _POINT_GROUPED)
        if grouping in cell and not grouped.fullmatch(cell):
            return None
        cell = cell.replace(grouping, "").replace(",", ".")
    elif type(cell) not in (int, float, Decimal):
        return None
    try:
        number = float(cell)  # type: ignore[arg-type]
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_ratio(cell: object) -> tuple[int, int] | None:
    """`7/10`, `7 of 10` or `7/10 (70%)`."""
    found = _RATIO.fullmatch(cell.strip()) if isinstance(cell, str) else None
    return (int(found[1]), int(found[2])) if found else None


def has_ratios(cells: Sequence[object]) -> bool:
    return any(map(as_ratio, cells[:_SAMPLED_FOR_RATIOS]))


def without_unit(cell: object) -> tuple[object, str]:
    """`4.5 s` is `4.5` and `s`."""
    found = _UNIT.search(cell.rstrip()) if isinstance(cell, str) else None
    return (found.string[: found.start()], found[1]) if found else (cell, "")
