import dataclasses

import numpy as np

import pytest_simgate as simgate
from fixtures.so101 import task
from pytest_simgate.rollout.episode import run_episode

exp = simgate.Experiment("top_camera", seeds=range(20), arms=["on", "off"], policies=["mine"])


def top_off(observation):
    images = {**observation.images, "top": np.zeros_like(observation.images["top"])}
    return dataclasses.replace(observation, images=images)


@exp.episodes
def test_episode(case, record, twin, user_policy):
    feeds = [top_off] if case.arm == "off" else []
    episode = run_episode(twin, user_policy("mine"), case.seed, max_ticks=80, feeds=feeds)
    record(**task.metrics(episode.states))
    record.trace(**episode.trace)


@exp.gate
def test_both_arms_start_alike(results):
    assert results.starts(arm="off").identical_to(results.starts(arm="on"))


@exp.verdict
def test_verdict(results):
    loss = results.sample("progress_cm", arm="on").difference(
        results.sample("progress_cm", arm="off")
    )
    name = "needs-top" if loss.at_least(1).holds else "not-shown"
    return simgate.Verdict(name, f"Without the top camera it loses {loss} cm of progress.")
