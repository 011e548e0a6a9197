import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest

from pytest_simgate.cli import main
from pytest_simgate.report import videos
from pytest_simgate.report.run import Run
from pytest_simgate.report.suspects import first_divergent_tick
from pytest_simgate.results import seal
from pytest_simgate.results.run_folder import RunFolder

DICE = """
import dice
import pytest_simgate as simgate

tasks, exp = dice.tasks("ab"), simgate.Experiment("dice", range(2))

@exp.episodes
def test_episode(case, record):
    record.episode(simgate.run_episode(tasks[1], dice.load(), case.seed))
"""


def frames(path):
    with av.open(str(path)) as video:
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0)]


def dot_px(panel):
    return np.nonzero((panel[..., 0] > 150) & (panel[..., 1] < 60))[1].mean()


@pytest.fixture
def in_project(toy, tmp_path, monkeypatch):
    shutil.copy(toy / "test_toy.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    ("other", "tick"), [([0, 1, 2], None), ([0, 1, 5], 2), ([9, 1, 2], 0), ([0, 1], 2)]
)
def test_first_divergent_tick(other, tick):
    one, other = ({"states": np.array(each)[:, None]} for each in ([0, 1, 2], other))
    assert first_divergent_tick(one, other) == tick


def test_a_red_gate_has_every_flipped_seed_on_film_in_a_form_that_safari_plays(folder):
    paths = list(folder.path.glob("videos/*"))
    assert len(paths) == 20 + 1  # and the one that a gate asked for
    with av.open(str(paths[0])) as video:
        codec = video.streams.video[0].codec_context
        assert ("mp4" in video.format.name, codec.name, codec.pix_fmt) == (True, "h264", "yuv420p")


def test_the_videos_of_an_earlier_release_are_still_shown(folder):
    run = Run(folder)
    shot = (next(c for c in run.records if str(c) == "slide/nominal-baseline-seed0"),)
    path = videos.video_path(run, shot)
    path.rename(path.with_suffix(".webm"))
    assert videos.stored_video(run, shot).type == "video/webm"


def test_replay_takes_a_film_that_was_declared_after_the_run(toy, in_project, tmp_path):
    assert not Run(RunFolder(toy / "runs/1")).designs["slide"].film
    assert main(["replay", str(toy / "runs/1"), "slippery-candidate-seed7", "--mp4"]) == 0
    assert len(frames(tmp_path / "slide-slippery-candidate-seed7.mp4")) == 11


def test_replay_films_a_task_that_has_no_film_and_no_camera(tmp_path, run_pytest):
    shutil.copy(Path(__file__).parents[1] / "protocols/dice.py", tmp_path)
    (tmp_path / "test_dice.py").write_text(DICE)
    run_pytest(tmp_path, "--simgate-dir=run")
    replay = [sys.executable, "-m", "pytest_simgate.cli", "replay", "run", "seed1", "-o", "a.mp4"]
    subprocess.run(replay, cwd=tmp_path, check=True)
    assert len(frames(tmp_path / "a.mp4")) == 2


def test_replay_shows_a_case_beside_its_baseline(folder, in_project, tmp_path, capsys):
    assert main(["replay", "run", "test_toy.py::test_episode[slippery-candidate-seed7]"]) == 0
    assert (
        "beside slide/slippery-baseline-seed7, first diverge at tick 4" in capsys.readouterr().out
    )
    film = frames(tmp_path / "slide-slippery-candidate-seed7.webm")
    gaps_px = [dot_px(frame[:, 326:]) - dot_px(frame[:, :320]) for frame in film]
    assert len(film) == 11
    assert max(map(abs, gaps_px[:4])) < 2 < 8 < gaps_px[4] < gaps_px[-1]
    assert seal.changes(folder) == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["slippery-candidat-seed7"], "try slide/slippery-candidate-seed7"),
        (["early/a-seed101"], "needs a trace"),  # a seed of the first look
        (["nominal-baseline-seed1", "-o", "run/x.webm"], "outside the run"),
    ],
)
def test_replay_refuses_with_a_remedy(folder, in_project, capsys, arguments, said):
    assert main(["replay", "run", *arguments]) == 2
    assert said in capsys.readouterr().err


def test_replay_refuses_a_swapped_trace(folder, in_project, capsys):
    traces = folder.path / "traces/slide"
    shutil.copy(traces / "slippery-baseline-seed7.npz", traces / "slippery-candidate-seed7.npz")
    assert main(["replay", "run", "slippery-candidate-seed7"]) == 2
    assert "is not the recorded one" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("body", "said"), [("os.kill(os.getpid(), 9)", "signal 9"), ("yield [0.5]", "uint8 frames")]
)
def test_a_bad_renderer_costs_only_its_videos(folder, in_project, tmp_path, body, said):
    (tmp_path / "bad.py").write_text(f"import os\ndef film(case, trace):\n    {body}\n")
    shutil.rmtree(folder.path / "videos")
    run = Run(folder)
    run.summary.designs["slide"] = replace(run.designs["slide"], film="bad:film")
    folder.write_summary(run.summary)
    assert said in videos.render_videos(Run(folder))


def test_a_video_of_another_trace_is_not_shown(folder):
    run = Run(folder)
    case = next(c for c in run.records if str(c) == "slide/nominal-baseline-seed0")
    assert videos.video_path(run, (case,)).exists()
    run.records[case] = replace(run.records[case], trace_sha256="0" * 64)
    assert not videos.video_path(run, (case,)).exists()
