"""What may stand for success. Python's own truth would count NaN, 0.05 and "False"."""

from contextlib import suppress
from typing import Any

from pytest_simgate.errors import SetupError
from pytest_simgate.rollout import trees


def as_success(value: Any, source: str) -> bool:
    with suppress(ValueError, TypeError):
        array = trees.as_array(value)
        if array.dtype.kind in "biuf" and array.item() in (0, 1):
            return bool(array.item())
    raise SetupError(
        f"{source} gave {value!r:.80}, and success is one true or false, 1 or 0: say what counts "
        "with Task(success=lambda simulator: ...)"
    )
