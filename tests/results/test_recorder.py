from types import SimpleNamespace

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


def episode(**changes):
    trace = {"states": np.zeros((2, 3)), "actions": np.zeros((1, 3)), "rewards": np.ones(1)}
    return SimpleNamespace(**{"metrics": {"return": 1.0}, "trace": trace, "task": "pick"} | changes)


@pytest.mark.parametrize(("task", "kept"), [("pick", "pick"), ("", None)])
def test_an_episode_is_recorded_as_its_parts_would_be(task, kept):
    record = Recorder()
    record.episode(episode(task=task))
    record(own=2)
    assert (record.metrics, record.task) == ({"return": 1.0, "own": 2}, kept)
    assert list(record.arrays) == ["states", "actions", "rewards"]
    with pytest.raises(RecordError, match="a case is one episode"):
        record.episode(episode())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"task": 3}, "task is a int"),
        ({"trace": {"states": [0]}}, "has no actions"),
        ({"metrics": {"x": float("nan")}}, "x is nan"),
    ],
)
def test_a_faulty_episode_is_refused_for_good(changes, cause):
    record = Recorder()
    with pytest.raises(RecordError, match=cause):
        record.episode(episode(**changes))
    assert cause in record.refusal
