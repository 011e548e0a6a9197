"""Episodes on stock simulators through `pytest`, against a plain loop and `lerobot-eval`."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.benchmarks.commands import ROOT, records_in, timed

CAMERA_TASKS = ["PickCube", "PushCube", "PegInsertionSide", "Lift"]
LEROBOT_PYTHON = ROOT / ".venv-lerobot/bin/python"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("stock"), tmp_path / "stock")


def beside(theirs, folder, task, spec, episodes, python=sys.executable, **variables):
    """Ours runs from one case's end to the next one's, so it includes all that the plugin does."""
    run = theirs.with_name(f"{theirs.name}-ours")
    options = f"--simgate-policy=mine={spec}", f"--simgate-seeds=0-{episodes - 1}"
    command = python, "-m", "pytest", "-q", "suite.py", f"--simgate-dir={run}", *options
    whole_s, _ = timed(*command, cwd=folder, TASK=task, **variables)
    records = records_in(run)
    baseline = [np.load(path) for path in sorted(theirs.glob("*.npz"))]
    for seed, episode in enumerate(baseline):
        (trace,) = run.glob(f"traces/*/*seed{seed}.npz")
        assert np.load(trace)["actions"].tobytes() == episode["actions"].tobytes()

    cpu_s, ticks = (
        [each["metrics"][name] for each in records] for name in ("cpu_so_far_s", "ticks")
    )
    ours_s = (cpu_s[-1] - cpu_s[0]) / (episodes - 1)
    tick_s = sum(each["cpu_s"] for each in baseline) / sum(
        len(each["actions"]) for each in baseline
    )
    return {
        "ours": 1e3 * ours_s,
        "baseline": 1e3 * tick_s * np.mean(ticks[1:]),
        "ours_start_and_report_s": whole_s - episodes * ours_s,
        "episodes_shown_equal": len(baseline),
    }


def against_plain_loop(folder, task, chunk, plain_episodes, episodes):
    (theirs := folder / f"plain-{task}").mkdir()
    timed(sys.executable, "plain_loop.py", task, chunk, plain_episodes, theirs, cwd=folder)
    return beside(theirs, folder, task, f"work:load?ticks={chunk}", episodes)


def publish_worst(publish, name, costs):
    worst = min(costs, key=lambda task: costs[task]["baseline"] / costs[task]["ours"])
    publish(name, **costs[worst], unit=f"CPU ms per episode, worst task ({worst})", tasks=costs)


def test_stock_task_episode(publish, folder):
    costs = {task: against_plain_loop(folder, task, 10, 2, 9) for task in CAMERA_TASKS}
    publish_worst(publish, "stock_task_episode", costs)


def test_stock_task_per_tick(publish, folder):
    costs = {task: against_plain_loop(folder, task, 1, 2, 3) for task in CAMERA_TASKS}
    for task in ("PickCube, state", "Lift, state"):
        costs[task] = against_plain_loop(folder, task, 1, 8, 20)
    publish_worst(publish, "stock_task_per_tick", costs)


@pytest.mark.skipif(not LEROBOT_PYTHON.exists(), reason="needs `make lerobot-trials`")
def test_lerobot_eval_aloha(publish, folder):
    scripts, theirs = ROOT / "tests/lerobot", folder / "eval"
    timed(LEROBOT_PYTHON, scripts / "checkpoints.py", "act", cwd=folder)
    options = "--policy.path=act", f"--output_dir={theirs}", "--seed=0", "--eval.n_episodes=2"
    options += "--env.type=aloha", "--env.task=AlohaTransferCube-v0", "--eval.batch_size=1"
    # One thread each is the least CPU time for both, and gives both the same last bits.
    threads = {"MUJOCO_GL": "egl", "OMP_NUM_THREADS": "1", "LP_NUM_THREADS": "0"}
    whole_s, _ = timed(LEROBOT_PYTHON, scripts / "stock_eval.py", *options, cwd=folder, **threads)
    costs = beside(theirs, folder, "aloha", "lerobot:act", 9, LEROBOT_PYTHON, **threads)
    start_s = whole_s - sum(np.load(path)["cpu_s"] for path in theirs.glob("*.npz"))
    publish("lerobot_eval_aloha", **costs, unit="CPU ms per episode", baseline_start_s=start_s)
