"""LIBERO's own code, driven by us and by a plain loop."""

import importlib
from contextlib import closing

import numpy as np
import pytest

import pytest_simgate as simgate
from pytest_simgate.errors import DesignError, SetupError
from pytest_simgate.sims.graphics import graphics_ready
from tests.public import public
from tests.rollout.policies.conftest import Served

SEED, TICKS, IMAGE_PX = 17, 20, 64
OPENPI = (
    "&images_key=&cameras=pixels/image:observation/image,pixels/image2:observation/wrist_image"
    "&state_key=observation/state&chunk=5&stochastic=true"
)


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LIBERO_CONFIG_PATH", str(tmp_path_factory.mktemp("libero")))
        importlib.import_module("libero.libero")._assets_path_cache = str(public("libero/assets"))
        yield simgate.libero_tasks("libero_goal", [3], image_px=IMAGE_PX, max_ticks=TICKS)[0]


def chunk_for(sent):
    """Follows every byte that it is sent."""
    frames = sent["observation/image"], sent["observation/wrist_image"]
    key = [*(int(each[:9].sum()) for each in frames), *sent["observation/state"].view(np.uint32)]
    return {"actions": np.random.default_rng(key).uniform(-1, 1, (10, 7))}


def plain_loop():
    with graphics_ready():
        from libero.libero.benchmark import get_benchmark_dict
        from libero.libero.envs import OffScreenRenderEnv
        from robosuite.utils.transform_utils import quat2axisangle
    suite = get_benchmark_dict()["libero_goal"]()
    size = {"camera_heights": IMAGE_PX, "camera_widths": IMAGE_PX}
    env = OffScreenRenderEnv(bddl_file_name=suite.get_task_bddl_file_path(3), **size)
    env.seed(SEED)
    env.reset()
    env.set_init_state(suite.get_task_init_states(3)[SEED])
    for _ in range(10):
        seen = env.step([0.0] * 6 + [-1.0])[0]
    questions = []
    for _ in range(TICKS // 5):
        hand = seen["robot0_eef_pos"], quat2axisangle(seen["robot0_eef_quat"])
        questions.append(
            {
                "observation/image": np.rot90(seen["agentview_image"], 2),
                "observation/wrist_image": np.rot90(seen["robot0_eye_in_hand_image"], 2),
                "observation/state": np.float32([*hand[0], *hand[1], *seen["robot0_gripper_qpos"]]),
                "prompt": suite.get_task(3).language,
            }
        )
        for action in chunk_for(questions[-1])["actions"][:5]:
            seen = env.step(action)[0]
    state = np.concatenate([env.sim.data.qpos, env.sim.data.qvel])
    env.close()
    return questions, state


def test_an_openpi_server_is_sent_what_a_plain_loop_would_send(task):
    questions = []
    server = Served("openpi", lambda sent: questions.append(sent) or chunk_for(sent))
    with closing(simgate.load_policy(server.url + OPENPI)) as policy:
        episode = simgate.run_episode(task, policy, SEED)
    server.stop()
    assert task.simulator.engine.shortcuts and episode.metrics["success"] is False

    expected, state = plain_loop()
    np.testing.assert_equal(questions, expected)
    assert episode.states[-1].tobytes() == state.tobytes()
    assert questions[0]["observation/image"].std() > 10


def test_a_seed_past_the_stored_starts_is_refused(task):
    with pytest.raises(SetupError, match=r"seeds=range\(50\)"):
        task.reset(50)


def test_the_suites_are_liberos_own(task):
    from libero.libero.benchmark import get_benchmark_dict

    for suite in ("libero_spatial", "libero_object", "libero_goal", "libero_10", "libero_90"):
        assert len(simgate.libero_tasks(suite)) == get_benchmark_dict()[suite]().n_tasks
    with pytest.raises(DesignError, match="unknown libero_goal task 10"):
        simgate.libero_tasks("libero_goal", [10])
