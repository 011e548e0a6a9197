"""`lerobot:PATH` against `lerobot-eval`, on checkpoints that LeRobot saves here."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from safetensors.torch import load_file, save_file

import pytest_simgate as simgate
from pytest_simgate.errors import SetupError
from pytest_simgate.rollout.policies.spec import PolicySpec
from tests.lerobot.checkpoints import ALOHA, PUSHT, save

ROOT, SEEDS, TICKS = Path(__file__).parents[2], (40, 41), 11
SEEN = {"obs_type": "pixels_agent_pos"}
TASKS = {
    "pusht": simgate.Task("gym_pusht:gym_pusht/PushT-v0", env_kwargs=SEEN, max_ticks=TICKS),
    "aloha": simgate.Task(
        "gym_aloha:gym_aloha/AlohaTransferCube-v0", env_kwargs=SEEN, max_ticks=TICKS
    ),
}
CHECKPOINTS = {
    "act-pusht": ("act", PUSHT),
    "diffusion-pusht": ("diffusion", PUSHT),
    "ensembled-pusht": ("act", PUSHT | {"n_action_steps": 1, "temporal_ensemble_coeff": 0.01}),
    "act-aloha": ("act", ALOHA),
    "diffusion-aloha": ("diffusion", ALOHA),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    for name, (kind, features) in CHECKPOINTS.items():
        save(folder / name, kind, **features)
    return folder


@pytest.fixture(scope="module")
def evaluated(saved):
    def evaluate(name):
        env = name.partition("-")[2]
        options = [f"--policy.path={saved / name}", f"--output_dir={saved / name}-eval"]
        options += [f"--env.type={env}", f"--env.task={TASKS[env].env.rpartition('/')[2]}"]
        options += [f"--env.episode_length={TICKS}", f"--seed={SEEDS[0]}"]
        options += [f"--eval.n_episodes={len(SEEDS)}", "--eval.batch_size=1"]
        command = [sys.executable, Path(__file__).with_name("stock_eval.py"), *options]
        environment = os.environ | {"MUJOCO_GL": "egl", "OMP_NUM_THREADS": "1"}
        subprocess.run(command, env=environment, check=True)
        return Path(f"{saved / name}-eval")

    with ThreadPoolExecutor(2) as pool:
        return dict(zip(CHECKPOINTS, pool.map(evaluate, CHECKPOINTS), strict=True))


def play(spec, env="pusht", seeds=SEEDS):
    with closing(simgate.load_policy(f"lerobot:{spec}")) as policy:
        return [simgate.run_episode(TASKS[env], policy, seed) for seed in seeds]


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_actions_and_outcomes_are_those_of_lerobot_eval(saved, evaluated, name):
    episodes = play(saved / name, name.partition("-")[2], SEEDS[::-1])[::-1]
    theirs = json.loads((evaluated[name] / "eval_info.json").read_text())["per_task"][0]["metrics"]
    for index, (seed, episode) in enumerate(zip(SEEDS, episodes, strict=True)):
        expected = np.load(evaluated[name] / f"{seed}.npz")["actions"]
        assert episode.actions.tobytes() == expected.tobytes()
        assert episode.metrics["success"] == theirs["successes"][index]
        assert episode.metrics["return"] == pytest.approx(theirs["sum_rewards"][index])
    assert not np.array_equal(episodes[0].actions, episodes[1].actions)
    asked_at = {"act": [0, 5, 10], "diffusion": [0, 3, 4, 7, 8], "ensembled": [*range(TICKS)]}
    assert list(episodes[0].chunks) == asked_at[name.partition("-")[0]]


def test_chunk_shortens_the_plan(saved):
    assert list(play(f"{saved}/act-pusht?chunk=3")[0].chunks) == [0, 3, 6, 9]


def test_a_batch_gives_each_row_its_own_noise(saved):
    alone, batched = play(f"{saved}/diffusion-pusht"), play(f"{saved}/diffusion-pusht?batch=8")
    for one, other in zip(alone, batched, strict=True):
        np.testing.assert_allclose(one.actions[:4], other.actions[:4], rtol=1e-3)


def test_a_checkpoint_with_memory_cannot_be_batched(saved, monkeypatch):
    monkeypatch.setattr(PolicySpec, "is_hosted", False)  # spares starting a process
    with pytest.raises(SetupError, match="leave batch= out"):
        play(f"{saved}/ensembled-pusht?batch=2")


def test_what_does_not_fit_is_refused(saved, tmp_path):
    with pytest.raises(SetupError, match=r"480x640 .* draws 96x96"):
        play(saved / "act-aloha")
    with pytest.raises(SetupError, match=r"reads 2 numbers as observation\.state.* gives 14"):
        play(f"{saved}/act-pusht?image_size=96x96", "aloha")
    faster = shutil.copytree(saved / "act-pusht", tmp_path / "step" / "pretrained_model")
    (faster / "train_config.json").write_text('{"env": {"fps": 30}}')
    with pytest.raises(SetupError, match="trained at 30 Hz, and the task runs at 10 Hz"):
        play(faster.parent)


def test_a_checkpoint_that_lacks_weights_is_refused(saved, tmp_path):
    weights = shutil.copytree(saved / "act-pusht", tmp_path / "act") / "model.safetensors"
    save_file({k: v for k, v in load_file(weights).items() if "action_head" not in k}, weights)
    with pytest.raises(SetupError, match=r"lacks 2 of its policy's weights"):
        play(weights.parent)


ON_THE_TWIN = """
import sys, numpy as np, pytest_simgate as simgate
from fixtures.so101.declared import twin_task

task = twin_task("short", max_ticks=4)
policy = simgate.load_policy(sys.argv[1])
episode = simgate.run_episode(task, policy, 0)
twin = task.suited_to([policy.spec])
assert (len(episode.actions), twin.control_hz) == (12, 30)
assert twin.observe().images["top"].shape == (224, 299, 3)
assert 0.1 < np.abs(episode.actions).max() < 3
policy.close()
"""


def test_a_real_robots_checkpoint_runs_on_the_twin_from_another_python(tmp_path):
    cameras = {f"observation.images.{name}": (48, 64) for name in ("wrist", "front")}
    folder = save(tmp_path / "act", "act", cameras=cameras, size=6, span=(-20, 104))
    (folder / "train_config.json").write_text('{"dataset": {"repo_id": "lab/pick"}}')
    (meta := tmp_path / "lab" / "pick" / "meta").mkdir(parents=True)
    (meta / "info.json").write_text('{"fps": 30, "robot_type": "so101_follower"}')
    spec = f"lerobot:{folder}?python={sys.executable}&cameras=top:front&check_units=false"
    command = [ROOT / ".venv/bin/python", "-c", ON_THE_TWIN, spec]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"HF_LEROBOT_HOME": tmp_path}, check=True)
