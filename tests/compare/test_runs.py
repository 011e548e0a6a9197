import json
from pathlib import Path

import pytest

from pytest_simgate.compare.options import Options
from pytest_simgate.compare.samples import read_samples
from pytest_simgate.results import archive

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0" / "run.zip"


@pytest.fixture
def tasks_of(tmp_path):
    """The tasks of a run of 20 seeds, after each of its records has been edited."""

    def read(edit):
        run = archive.unpack(RELEASED, tmp_path / "run").path
        records = map(json.loads, (run / "episodes.jsonl").read_text().splitlines())
        lines = (json.dumps(each | edit(each)) + "\n" for each in list(records))
        (run / "episodes.jsonl").write_text("".join(lines))
        options = Options(where=[("experiment", "grip"), ("tier", "dry")])
        return {task.name: len(task.values[0]) for task in read_samples([run], options).tasks}

    return read


def test_episodes_keep_their_task(tasks_of):
    assert tasks_of(lambda each: {"task": "ab"[each["seed"] % 2]}) == {"a": 10, "b": 10}


def test_seeds_that_gave_the_same_episode_count_once(tasks_of):
    assert tasks_of(lambda each: {"trace_sha256": "abcd"[each["seed"] % 4]}) == {"": 4}


def test_a_metric_named_crashed_is_the_robots(tasks_of):
    assert tasks_of(lambda each: {"metrics": each["metrics"] | {"crashed": True}}) == {"": 20}
