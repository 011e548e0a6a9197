"""The adapter on its own, without the twin's overrides."""

import numpy as np
import pytest

from fixtures.so101.task import HOME_RAD
from pytest_simgate.errors import SimgateError

pytest.importorskip("sapien")


@pytest.fixture(scope="module")
def simulator():
    from fixtures.so101.scene import CubeToGoalEnv
    from pytest_simgate.sims.maniskill import ManiSkillSimulator

    return ManiSkillSimulator(CubeToGoalEnv())


def test_a_state_renders_again_pixel_for_pixel(simulator):
    simulator.reset(5000)
    assert not any(simulator.step(HOME_RAD + 0.3) for _ in range(3))
    state, frames = simulator.state(), dict(simulator.observe().images)
    simulator.reset(5001)
    assert not np.array_equal(simulator.image("top"), frames["top"])
    simulator.pose_at(state)
    for camera, frame in frames.items():
        np.testing.assert_array_equal(simulator.image(camera), frame)


def test_only_a_camera_that_is_read_is_drawn(simulator):
    simulator.reset(5000)
    seen = simulator.observe()
    assert not simulator._drawn
    assert seen.arm_masks["wrist"].any()
    assert simulator._drawn == {"wrist"}


@pytest.mark.parametrize("action", [np.zeros(5), np.zeros((1, 6)), np.full(6, np.nan)])
def test_a_malformed_action_is_an_error(simulator, action):
    with pytest.raises(SimgateError, match="6 finite joint targets"):
        simulator.step(action)
