"""The JSON that outlives a process: writing dataclasses, and checking a file's format version."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from pytest_simgate.errors import SimgateError


def json_text(value: object, **options: Any) -> str:
    """`json.dumps`, with each dataclass as an object of its fields in their declared order."""
    return json.dumps(value, default=_fields, **options)


def json_data(value: object) -> Any:
    """`value` as its JSON would read back: dicts, lists and built-in scalars only."""
    return json.loads(json_text(value))


def read_versioned(
    path: Path, version: int, error_type: type[SimgateError], *, remedy: str
) -> dict[str, Any]:
    """The object in a file whose `format` is `version`. `remedy` is for a damaged one."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        found = content["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise error_type(f"{path} is damaged ({error!r}): {remedy}") from None
    if found != version:
        raise error_type(
            f"{path} has format {found!r} and this release reads format {version}: "
            "open it with the release that wrote it, or a later one"
        )
    return content


def _fields(entry: Any) -> dict[str, Any]:
    if not dataclasses.is_dataclass(entry):
        raise TypeError(f"Object of type {type(entry).__name__} is not JSON serializable")
    return {field.name: getattr(entry, field.name) for field in dataclasses.fields(entry)}
