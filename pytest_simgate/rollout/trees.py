"""Observations as environments give them: arrays and tensors in nested dicts, tuples and lists."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy, deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

Path = tuple[Any, ...]  # the keys and indices that lead to a leaf


def leaves(tree: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(tree, (Mapping, tuple)):
        for key, branch in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
            yield from leaves(branch, (*path, key))
    else:
        yield path, tree


def leaf_at(tree: Any, path: Path) -> Any:
    for key in path:
        tree = tree[key]
    return tree


def mapped(tree: Any, change: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    """A tree of the same containers, with each leaf as `change` gives it."""
    if isinstance(tree, dict):
        changed = copy(tree)
        for key, branch in tree.items():
            changed[key] = mapped(branch, change, (*path, key))
        return changed
    if isinstance(tree, tuple):
        branches = (mapped(branch, change, (*path, index)) for index, branch in enumerate(tree))
        return getattr(tree, "_make", tuple)(branches)
    return change(path, tree)


def copied(tree: Any) -> Any:
    """Several times faster than deepcopy on tensors."""
    return mapped(tree, _copied_leaf)


def _copied_leaf(_: Path, leaf: Any) -> Any:
    if isinstance(leaf, np.ndarray):
        return np.asanyarray(leaf).copy()  # which draws a frame that was put off
    return leaf.clone() if hasattr(leaf, "clone") else deepcopy(leaf)


def as_array(leaf: Any) -> NDArray[Any]:
    """May share the leaf's memory."""
    if hasattr(leaf, "detach"):
        return leaf.detach().cpu().numpy()
    try:
        return np.asarray(leaf)
    except ValueError:  # a ragged list
        return np.asarray(None)


def like(leaf: Any, array: NDArray[Any]) -> Any:
    """The array as the kind of thing that `leaf` is."""
    return leaf.new_tensor(array) if hasattr(leaf, "new_tensor") else array
