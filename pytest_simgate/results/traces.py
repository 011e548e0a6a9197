"""Traces as stored: compressed .npz, named by a hash of the arrays rather than of the file."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_simgate.digests import array_sha256

Trace = Mapping[str, NDArray[Any]]


def trace_sha256(trace: Trace) -> str:
    """Extra arrays are left out, so that logging more does not make two episodes differ."""
    return array_sha256(trace["states"], trace["actions"])


def start_sha256(trace: Trace) -> str:
    return array_sha256(trace["states"][0])


def pack(trace: Trace) -> bytes:
    buffer = io.BytesIO()
    arrays: dict[str, Any] = dict(trace)
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def unpack(packed: bytes) -> dict[str, NDArray[Any]]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
        return dict(arrays)
