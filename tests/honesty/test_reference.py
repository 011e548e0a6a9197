"""A team's footage beside a simulator, and in a run."""

import json

import numpy as np
import pytest
from PIL import Image

from pytest_simgate.errors import SetupError
from pytest_simgate.honesty.poses import Pose
from pytest_simgate.honesty.reference import Realism
from pytest_simgate.rollout.observation import Observation
from tests.honesty.datasets import declare, made, pa, pq
from tests.protocols.test_wrong_greens import commit

TICKS = 20


def write_footage(root, shade=lambda episode, tick: 100 + tick + episode, ticks=TICKS):
    """21 episodes, in which the first joint reads a tenth of the tick."""
    moments = [(episode, tick) for episode in range(21) for tick in range(ticks)]
    for level in {shade(*moment) for moment in moments}:
        Image.new("L", (8, 8), level).save(made(root / f"{level}.png"))
    columns = {
        "episode_index": [episode for episode, _ in moments],
        "observation.state": [[tick / 10, 0.5] for _, tick in moments],
        "hand": [{"bytes": b"", "path": f"{shade(*moment)}.png"} for moment in moments],
    }
    pq.write_table(pa.table(columns), made(root / "data/chunk-000/file-000.parquet"))
    made(root / "meta/info.json").write_text("{}")
    return root


class Arm:
    """Each step adds one to its first joint."""

    max_ticks = 2 * TICKS

    def reset(self, seed):
        self.now = np.array([0.0, 0.0, 7.0])

    def step(self, action):
        self.now[0] += 1

    def state(self):
        return self.now.copy()

    def observe(self):
        return Observation(
            self.now[:2].copy(), facts={"joint_limits_rad": np.tile([-1, 1], (2, 1))}
        )


class PosableArm(Arm):
    def observe_at(self, state): ...


def reference(root, arm=PosableArm):
    return Realism(root, None, None, lambda: (arm(), lambda _: np.zeros(2), "hand")).reference


def shown(found, pose):
    _, trace, tick = found.moment(pose)
    return trace["states"][tick].tolist()


def test_the_simulator_is_posed_at_the_calibrated_states(tmp_path):
    declare(write_footage(tmp_path), units="radians")
    with pytest.raises(SetupError, match=r'joint_0 runs from 0 to 1\.9.*take out "units"'):
        reference(tmp_path)
    declare(tmp_path, units="radians", offsets_rad={"joint_0": -1})
    found = reference(tmp_path)
    assert shown(found, Pose(0, 6)) == pytest.approx([-0.4, 0.5, 7])
    assert "drawn at its joint states" in found.note


@pytest.mark.parametrize(
    ("arm", "declared", "cause"),
    [(PosableArm, {}, "does not state"), (Arm, {"units": "radians"}, "cannot be set to")],
)
def test_states_that_cannot_be_shown_are_left_out_with_the_cause(tmp_path, arm, declared, cause):
    declare(write_footage(tmp_path), **declared)
    found = reference(tmp_path, arm)
    assert shown(found, Pose(0, 6)) == [12, 0, 7]
    assert "WITHOUT RECORDED STATES" in found.note and cause in found.note


def test_a_black_frame_is_never_scored(tmp_path):
    write_footage(tmp_path, lambda episode, tick: (100 + tick + episode) * (tick > 2))
    declare(tmp_path, units="radians", offsets_rad={"joint_0": -1})
    found = reference(tmp_path)
    assert found.frame(Pose(0, 0)).mean() == 103
    assert shown(found, Pose(0, 0))[0] == pytest.approx(-0.7)


@pytest.mark.parametrize(
    ("shade", "fault"),
    [
        (lambda _: 0, "is black"),
        (lambda tick: 50 + tick % 2, "is frozen"),
        (lambda tick: 102 + tick, "is a copy of episode 2"),
    ],
)
def test_an_episode_that_is_no_footage_is_named(tmp_path, shade, fault):
    write_footage(tmp_path, lambda each, tick: shade(tick) if each == 4 else 100 + tick + each)
    with pytest.raises(SetupError, match=rf'1 of 21.*episode 4 {fault}.*episodes": \["4"\]'):
        reference(tmp_path)


def test_cameras_declared_the_wrong_way_round_are_refused(tmp_path):
    declare(write_footage(tmp_path), cameras={"top": "hand"})
    with pytest.raises(SetupError, match="names the cameras top, but not the wrist"):
        reference(tmp_path)


WORLD = """
import numpy as np
import pytest_simgate as simgate
from pytest_simgate.report import build

build.build_reports = lambda *_: ""
STRIPES = np.tile([[-40], [40]], (160, 160, 3))
ARM = np.arange(160)[:, None].repeat(320, 1) >= 80


class World:
    max_ticks = 2

    def reset(self, seed):
        self.now, self.success = np.array([seed / 1e4]), False

    def step(self, action):
        self.now, self.success = self.now + action, bool(action[0] > 0.5)

    def state(self):
        return self.now

    def observe(self):
        frame = (STRIPES + 150 + 1e4 * self.now[0] % 7 + self.now[0] // 0.5).astype(np.uint8)
        facts = {"hold_action": np.zeros(1)}
        return simgate.Observation(self.now, {"hand": frame}, {"hand": ARM}, facts)


def policy(observation):
    return np.array([observation.images["hand"][-1].std() / 40])


def encode(frames):
    return np.array([[frames.mean(), frames.std()]])


def blind(frames):
    return np.ones((1, 2))


task = simgate.Task(World)
"""
SCREEN = 'screen = simgate.wrist_screen(task, policies={"mine": policy}, seeds=range(20))'
GATE = (
    'gate = simgate.renderer_gate(task, policy=policy, seeds=range(20), margins={"success": 0.5}, '
    "time_ratio=1000)"
)


@pytest.fixture
def run_against(pytester):
    def run(footage, protocol=SCREEN, encoder="encode"):
        pytester.makepyfile(test_world=WORLD + protocol)
        options = [f"--simgate-reference={footage}", f"--simgate-encoder=test_world:{encoder}"]
        if protocol == GATE:
            commit()
            options += ["--simgate-baseline=HEAD", "test_world.py"]
        result = pytester.runpytest_subprocess("-v", "--simgate-dir=run", *options)
        summary = json.loads((pytester.path / "run/summary.json").read_text())
        return result.ret, " ".join(result.stdout.str().split()), summary

    return run


def test_a_damaged_frame_stops_the_run_before_its_first_episode(tmp_path, run_against):
    (write_footage(tmp_path) / "120.png").write_text("cut short")
    status, output, summary = run_against(tmp_path)
    assert status and "cannot read the picture" in output
    assert sum(cell["ok"] for cell in summary["cells"]) == 0


def test_footage_that_blur_brings_nearer_gives_a_verdict_with_no_claim_on_honesty(
    tmp_path, run_against
):
    status, output, summary = run_against(write_footage(tmp_path))  # its frames are flat
    assert (status, summary["verdicts"]) == (0, {"wrist_screen": "F-looks"})
    assert "does not put them in order" in output and "WITHOUT RECORDED STATES" in output


@pytest.mark.parametrize(
    ("encoder", "words"),
    [
        ("encode", "Physics, behaviour and speed all hold up"),
        ("blind", "may miss even a black frame"),
    ],
)
def test_the_renderer_gate_claims_no_honesty_that_it_could_not_measure(
    tmp_path, run_against, encoder, words
):
    status, output, _ = run_against(write_footage(tmp_path), GATE, encoder)
    assert words in output
    assert bool(status) == (encoder == "blind")
