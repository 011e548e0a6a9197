"""Ways in which a protocol could claim more than is true, on a task that is not ours."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import av
import pytest

pytest.importorskip("gymnasium")

SUITE = """
import pytest_simgate as simgate

task = simgate.Task("strip:Strip", env_kwargs={env_kwargs!r}, max_ticks={ticks})
protocol = simgate.{protocol}
"""
GATE = "renderer_gate(task, policy='strip:load', seeds=range(40), margins={'success': 0.3})"


@pytest.fixture
def declare(pytester):
    shutil.copy(Path(__file__).with_name("strip.py"), pytester.path)
    pytester.makefile(".xml", scene="<an asset that both sides have/>")
    return lambda protocol, ticks=100, **env_kwargs: pytester.makepyfile(
        test_it=SUITE.format(protocol=protocol, env_kwargs=env_kwargs, ticks=ticks)
    )


def run(pytester, *arguments):
    status = pytester.runpytest_subprocess("-q", "--simgate-dir=run", *arguments).ret
    return status, json.loads((pytester.path / "run/summary.json").read_text())


def commit():
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "base"]):
        subprocess.run([*git, *command], check=True)


@pytest.mark.parametrize(
    ("also", "verdict"), [(None, "F-null"), ("copy", "inconclusive"), ("grey", "inconclusive")]
)
def test_a_wrist_is_called_unused_only_if_no_other_picture_may_show_it(
    pytester, declare, also, verdict
):
    policies = {"mine": f"strip:load?reads={also or 'nothing'}"}
    terms = "control='top', seeds=range(100), sanity={'mine': ('success', 0.01, 1)}"
    declare(f"wrist_screen(task, policies={policies}, {terms})", ticks=16, also=also)
    finding = run(pytester)[1]["findings"]["wrist_screen"]
    assert finding["verdict"] == verdict
    assert (f"No arm changed {also}" in finding["sentence"]) == bool(also)


def test_the_gate_sees_physics_change_late_in_an_episode(pytester, declare):
    declare(GATE)
    commit()
    source = pytester.path / "strip.py"
    source.write_text(source.read_text().replace("LATE_GAIN = 1.0", "LATE_GAIN = 0.5"))
    status, summary = run(pytester, "test_it.py", "--simgate-baseline=HEAD")
    assert status == 1
    assert "test_physics_is_untouched" in summary["findings"]["renderer_gate"]["sentence"]


def test_the_gate_sees_frames_that_are_slow_and_wrong_on_some_ticks_only(pytester, declare):
    declare(GATE, ticks=20)
    commit()
    source = pytester.path / "strip.py"
    as_based, line = source.read_text(), '        more = {"copy"'
    on_odd_ticks = "        if self.tick % 2: __import__('time').sleep(0.002); top[-1] = 9\n"
    source.write_text(as_based.replace(line, on_odd_ticks + line))
    status, summary = run(pytester, "test_it.py", "--simgate-baseline=HEAD")
    sentence = summary["findings"]["renderer_gate"]["sentence"]
    assert status == 1 and "test_rendering_is_not_much_slower" in sentence
    assert "It changes the frames by a mean of 0.1" in sentence

    source.write_text(as_based)
    seed = summary["designs"]["renderer_gate"]["seeds"][0]
    replay = [sys.executable, "-m", "pytest_simgate.cli", "replay", "run"]
    refused = pytester.run(*replay, f"renderer_gate/candidate-seed{seed}")
    assert refused.ret and "uncommitted changes" in refused.stderr.str()


@pytest.mark.parametrize("named_in", ["env_kwargs", "code", "native code", "a variable"])
def test_the_gate_refuses_a_file_that_both_sides_would_read(
    pytester, declare, named_in, monkeypatch
):
    shift, source = pytester.makefile(".txt", shift="0"), pytester.path / "strip.py"
    declare(GATE, **{"shift_file": str(shift)} if named_in == "env_kwargs" else {})
    if named_in == "code":
        source.write_text(source.read_text().replace("file=None", f"file={str(shift)!r}"))
    if named_in in ("native code", "a variable"):
        monkeypatch.setenv("WORKSPACE", str(pytester.path))
        computed = "__import__('os').environ['WORKSPACE'] + '/shift.txt'"
        path = computed if named_in == "a variable" else repr(str(shift))
        unheard = f"int(__import__('subprocess').check_output(['cat', {path}]))"
        source.write_text(source.read_text().replace("else 0\n", f"else {unheard}\n"))
    commit()
    shift.write_text("3")
    status, summary = run(pytester, "test_it.py", "--simgate-baseline=HEAD")
    assert status == 1 and "both sides would read" in str(summary["problems"])


def test_each_side_of_the_gates_video_is_drawn_by_its_own_tree(pytester, declare, monkeypatch):
    declare(GATE, ticks=20)
    source = pytester.mkdir("lib") / "strip.py"  # found as an editable install would be
    (pytester.path / "strip.py").rename(source)
    monkeypatch.setenv("PYTHONPATH", str(source.parent))
    monkeypatch.setenv("SIMGATE_CACHE", str(pytester.path / "cache"))
    commit()
    as_based = source.read_text()
    source.write_text(as_based.replace("255, 200", "255, 0"))
    commit()
    status, summary = run(pytester, "test_it.py", "--simgate-baseline=HEAD~1")
    sentence = summary["findings"]["renderer_gate"]["sentence"]
    assert status == 1
    assert sentence.startswith(
        "No. With this change the policy succeeds 0% of the time, against 100"
    )

    def top_camera_levels(path):
        with av.open(str(path)) as video:
            frame = next(video.decode(video=0)).to_ndarray(format="rgb24")
        return [round(frame[-160, x].mean() / 100) * 100 for x in (160, 486)]

    videos = list(pytester.path.glob("run/videos/*.mp4"))
    assert videos and all(top_camera_levels(each) == [0, 200] for each in videos)
    source.write_text(as_based)  # the working tree moves on, and the run's videos do not
    seed = summary["designs"]["renderer_gate"]["seeds"][0]
    replay = ["replay", "run", f"renderer_gate/candidate-seed{seed}", "-o", "again.mp4"]
    subprocess.run([sys.executable, "-m", "pytest_simgate.cli", *replay], check=True)
    assert top_camera_levels("again.mp4") == [0, 200]


def test_a_policy_gate_is_not_run_on_the_bases_code(pytester, declare):
    declare(
        f"{GATE}\nother = simgate.policy_gate(task, baseline='strip:load', candidate='strip:load')"
    )
    commit()
    refused = pytester.runpytest_subprocess("test_it.py", "--simgate-baseline=HEAD")
    assert refused.ret and "policy_gate does not compare with a base" in refused.stderr.str()
