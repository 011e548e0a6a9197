import numpy as np
import pytest

from pytest_simgate.errors import DesignError
from pytest_simgate.protocols.wrist_screen.golden import TRANSFORMS, golden_frames
from pytest_simgate.rollout.feeds import ArmBlur, Blackout, Freeze
from pytest_simgate.rollout.observation import Frames, Observation


def seen(level, mask=None):
    frame = np.full((16, 640, 3), level, np.uint8)
    return Observation(np.zeros(6), {"wrist": frame}, {"wrist": mask})


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_golden_frames(transform):
    assert np.array_equal(*golden_frames(transform))


def test_blur_lets_no_background_into_the_arm():
    mask = np.zeros((16, 640), bool)
    mask[4:9, 100:130] = True
    observation = seen(255, mask)
    observation.images["wrist"][mask] = 40
    assert np.array_equal(
        ArmBlur("wrist")(observation).images["wrist"], observation.images["wrist"]
    )


def test_freeze_forgets_the_last_episode():
    freeze = Freeze("wrist")
    freeze(seen(1))
    assert freeze(seen(2)).images["wrist"].max() == 1
    freeze.reset(0)
    assert freeze(seen(3)).images["wrist"].max() == 3


def test_a_black_camera_renders_once():
    renders, blackout = [], Blackout("wrist")
    for _ in range(3):
        frames = Frames({"wrist": lambda: renders.append(1) or np.ones((4, 4, 3), np.uint8)})
        assert not blackout(Observation(np.zeros(6), frames)).images["wrist"].any()
    assert len(renders) == 1


def test_an_unknown_camera_lists_the_known():
    with pytest.raises(DesignError, match="valid cameras: wrist"):
        Blackout("hand")(seen(1))
