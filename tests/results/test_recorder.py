import numpy as np
import pytest

from pytest_simgate.results import traces
from pytest_simgate.results.recorder import Recorder, RecordError


def test_numpy_and_torch_scalars_become_plain_values():
    torch = pytest.importorskip("torch")
    record = Recorder()
    record(a=np.bool_(True), b=np.int8(3), c=np.float32(0.5), d=torch.tensor([True]))
    assert [(type(value), value) for value in record.metrics.values()] == [
        (bool, True),
        (int, 3),
        (float, 0.5),
        (bool, True),
    ]


@pytest.mark.parametrize("value", [np.zeros(2), None, np.float32("nan"), 1j])
def test_anything_else_is_refused(value):
    with pytest.raises(RecordError, match="x is"):
        Recorder()(x=value)


def test_a_trace_hash_covers_shape_and_type_but_not_extra_arrays():
    trace = {"states": np.zeros((2, 3)), "actions": np.zeros((1, 3))}
    variants = [{"states": np.zeros((3, 2))}, {"actions": np.zeros((1, 3), np.int64)}, {}]
    assert len({traces.trace_sha256(trace | each) for each in variants}) == 3
    stored = traces.unpack(traces.pack(trace | {"log": np.ones(1)}))
    assert traces.trace_sha256(stored) == traces.trace_sha256(trace)
