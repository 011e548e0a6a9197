"""Files from vla-eval's own evaluation loop, run against its own server on loopback."""

import json

import numpy as np
import pytest

api = pytest.importorskip("vla_eval.api")
base = pytest.importorskip("vla_eval.benchmarks.base")
predict = pytest.importorskip("vla_eval.model_servers.predict")


class Still(predict.PredictModelServer):
    def predict(self, observation, context):
        return {"actions": np.zeros(2)}


class Toy(base.StepBenchmark):
    def __init__(self, solved=2, crashes=None, tasks=("jar", "tray"), stored_starts=4, seed=7):
        super().__init__()
        self.solved, self.crashes, self.tasks, self.starts = solved, crashes, tasks, stored_starts

    def get_tasks(self):
        return [{"name": name} for name in self.tasks]

    def get_metadata(self):
        return {"max_steps": 2, "max_episodes_per_task": self.starts}

    def reset(self, task):
        self.start = task["episode_idx"]
        if self.start == self.crashes:
            raise RuntimeError("no display")

    def step(self, action):
        return base.StepResult(None, 0.0, True, {})

    def make_obs(self, raw_obs, task):
        return {"state": np.zeros(2)}

    def get_step_result(self, step_result):
        return {"success": self.start < self.solved}


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory):
    """Its output folder, with one file for each named benchmark."""
    with api.serve_background(Still()) as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(base, "Toy", Toy, raising=False)  # it imports a benchmark by name

        def run(names=("toy",), *, in_memory=False, **params):
            folder = tmp_path_factory.mktemp("results")
            entry = {
                "benchmark": f"{base.__name__}:Toy",
                "episodes_per_task": 4,
                "throughput_mode": True,
                "recording": {"record_video": False, "record_step": False},
                "params": {"seed": 7, **params},
            }
            config = {"benchmarks": [{**entry, "name": name} for name in names]}
            results = api.run(config, server_url=server.url, output_dir=folder, no_save=in_memory)
            return results if in_memory else folder

        yield run


@pytest.fixture(scope="module")
def old(evaluate):
    return evaluate()


def test_its_file_folder_and_returned_value_pair_by_task_and_episode(evaluate, old, printed):
    new = evaluate(solved=3, tasks=["tray", "jar"])
    for candidate in (new, new / "toy_aggregate.json", evaluate(solved=3, in_memory=True)):
        said = printed(old, candidate)[1]
        assert "4/8" in said and "6/8" in said
        assert "episode_id within each of 2 tasks: of 8 pairs, the candidate is higher in 2" in said


def test_its_errors_cannot_be_excused(evaluate, old, refusal):
    error = refusal(evaluate(crashes=0), old, options="--task-failures env_start,failure_reason")
    assert "episode 0 of jar" in error and "2 of 8 rows are harness errors" in error


def test_a_benchmark_that_one_side_lacks(evaluate, old, refusal):
    assert "hard/jar" in refusal(evaluate(["toy", "hard"]), old)


def test_episodes_that_wrap_around_the_stored_starts(evaluate, scores):
    folder = evaluate(stored_starts=2, solved=1)
    assert scores(folder, folder) == "2/4 2/4"


def test_a_task_that_is_listed_once_for_each_start(evaluate, scores):
    folder = evaluate(tasks=["jar", "jar", "jar"])
    assert scores(folder, folder) == "6/12 6/12"


def test_runs_with_other_seeds_are_not_paired(evaluate, old, compare):
    assert compare(old, evaluate(seed=8))[1]["notes"] == [
        "Unpaired: the runs have different seeds."
    ]


def test_an_unfinished_run(old, refusal):
    partial = json.loads((old / "toy_aggregate.json").read_text()) | {"partial": True}
    assert "marked partial" in refusal(partial, partial)
