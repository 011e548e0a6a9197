"""What passes between a worker and its policy's process, whose Python and numpy may differ."""

import io
import pickle
from typing import Any

import numpy as np


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """numpy's own pickles name private modules, which moved in numpy 2."""
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return _array, (value.tobytes(), value.dtype.str, value.shape)
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            return type(value), (value.item(),)
        return NotImplemented


def _array(data: bytes, dtype: str, shape: tuple[int, ...]) -> Any:
    return np.frombuffer(data, dtype).reshape(shape).copy()


def dumps(value: object) -> bytes:
    """Equal values give equal bytes, whichever objects they share."""
    pickler = _Pickler(buffer := io.BytesIO(), protocol=5)
    pickler.fast = True
    pickler.dump(value)
    return buffer.getvalue()
