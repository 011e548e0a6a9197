"""Errors that users can act on. Each message names the cause and the remedy."""

from collections.abc import Iterable
from typing import Any


class SimgateError(Exception):
    """Shown as one message, without a traceback, by the plugin and the command line."""


class DesignError(SimgateError):
    """The declared experiment cannot be run or read as written."""


class SetupError(SimgateError):
    """The machine lacks something, so no case can run. The run stops at the first one."""


_EXTRAS = {
    "maniskill": ("mani_skill", "sapien", "torch", "transformers", "huggingface_hub", "gymnasium"),
    "robosuite": ("robosuite", "mujoco", "numba", "gymnasium"),
}


def missing_extra(error: BaseException | None) -> SetupError | None:
    """The remedy, if `error` is the failed import of a package that one of our extras brings."""
    name = error.name if isinstance(error, ModuleNotFoundError) else None
    extras = [f"'pytest-simgate[{extra}]'" for extra in _EXTRAS if name in _EXTRAS[extra]]
    return SetupError(f"{name} is missing: pip install {' or '.join(extras)}") if extras else None


def hide_our_frames(caught: Any) -> bool:
    """As a module's `__tracebackhide__`, points pytest's traceback at the user's own line."""
    return isinstance(getattr(caught, "value", None), SimgateError)


def unknown(kind: str, name: object, valid: Iterable[object]) -> DesignError:
    listed = ", ".join(str(each) for each in valid) or "none"
    return DesignError(f"unknown {kind} {name!r}; valid {kind}s: {listed}")
