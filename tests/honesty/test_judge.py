import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pytest_simgate.errors import SetupError
from pytest_simgate.honesty.judge import Judge
from pytest_simgate.honesty.poses import poses

LENGTHS = [101] * 50


def noise(*seed):
    return np.random.default_rng(seed).integers(0, 256, (224, 224, 3), np.uint8)


def test_pools_share_no_episode_and_keep_to_their_phase():
    spans = {"reference": (0, 20, 150), "calibration": (20, 26, 50), "held_out": (26, 50, 100)}
    for pool, (first, end, count) in spans.items():
        chosen = poses(LENGTHS, "manipulation", pool)
        assert len(set(chosen)) == count
        assert {pose.episode for pose in chosen} == set(range(first, end))
        assert all(30 <= pose.tick <= 70 for pose in chosen)


def test_too_few_episodes_says_how_many():
    with pytest.raises(SetupError, match="has 5 episodes: record at least 21"):
        poses([100] * 5, "manipulation", "held_out")


def test_the_score_is_the_mean_cosine_distance_to_five_neighbours():
    def encoder(frames):
        return frames[:, 0, :4].reshape(len(frames), -1)

    reference = np.array([noise(*pose) for pose in poses(LENGTHS, "reset", "reference")])
    distances = cdist(encoder(noise(999)[None]), encoder(reference), "cosine")[0]
    judge = Judge(encoder, LENGTHS, lambda pose: noise(*pose))
    assert judge.distance(noise(999), "reset") == pytest.approx(np.sort(distances)[:5].mean())
