"""CPU time per baseline episode of the wrist screen, and what that speed costs in fidelity."""

import gc
from collections import Counter
from time import process_time

import numpy as np
import pytest

from fixtures.so101.task import MAX_TICKS
from pytest_simgate.rollout.episode import run_episode

pytest.importorskip("sapien")

SEEDS = range(5000, 5020)


@pytest.fixture(scope="module")
def stock(session_twin):
    from fixtures.so101.stock import StockLoop

    # glibc maps each of the full meshes' draw buffers afresh until a larger block has been freed,
    # which costs the plain loop 30% in page faults. It gets the faster state, whatever ran before.
    np.ones(30_000_000, np.uint8)
    gc.unfreeze()  # a Task's, which a plain loop does not have
    return StockLoop()


def timed(spent_s, name, function, *args, **kwargs):
    started_s = process_time()
    result = function(*args, **kwargs)
    spent_s[name] += process_time() - started_s
    return result


def time_the_parts(spent_s, twin, policy, seed):
    """Run the episode again with a clock on each part. The rest of the time is our overhead."""
    from fixtures.so101.task import CHUNK_TICKS

    episode = run_episode(twin, policy, seed, max_ticks=MAX_TICKS)
    for state in episode.states[:-1:CHUNK_TICKS]:
        seen = twin.observe_at(state)
        timed(spent_s, "rendering", dict, seen.images)
        timed(spent_s, "inference", policy, seen)
    timed(spent_s, "reset", twin.reset, seed)
    joints, physics = twin.env.agent.robot._objs[0].active_joints, twin.env.scene.px
    substeps = range(twin.env.sim_freq // twin.env.control_freq)
    for action in episode.actions:
        for joint, target_rad in zip(joints, action, strict=True):
            joint.set_drive_target(target_rad)
        timed(spent_s, "physics", lambda: [physics.step() for _ in substeps])


def test_wrist_episode(twin, stock, so101_policy, rig_footage, publish):
    from fixtures.so101.stock import fidelity

    policies = [so101_policy(name) for name in ("P1_original", "P2_sim_adapted")]
    loops = {"ours": twin, "stock": stock}
    for loop in loops.values():
        run_episode(loop, policies[0], 0xBAD, max_ticks=20)  # compiles the shaders
    spent_s, ticks = Counter(), Counter()
    for seed in SEEDS:
        policy = policies[seed % 2]
        for name, loop in loops.items():
            episode = timed(spent_s, name, run_episode, loop, policy, seed, max_ticks=MAX_TICKS)
            ticks[name] += len(episode.actions)
        time_the_parts(spent_s, twin, policy, seed)

    rng = np.random.default_rng(0)
    poses = [state for each in rig_footage.episodes for state in rng.choice(each.states, 2)]
    match = fidelity(twin, stock, poses)
    ms = {name: 1000 * total_s / len(SEEDS) for name, total_s in spent_s.items()}
    # Frames differ a little between the loops, so episodes may differ in length. Even that out.
    ms["stock"] *= ticks["ours"] / ticks["stock"]
    publish(
        "wrist_episode",
        ours=ms["ours"],
        baseline=ms["stock"],
        unit="CPU ms per episode",
        ticks=dict(ticks),
        parts_ms={name: ms[name] for name in ("reset", "physics", "rendering", "inference")},
        over_physics_and_inference=ms["ours"] / (ms["physics"] + ms["inference"]),
        **match,
    )
    assert len(poses) == 100
    assert match["arm_mask_iou"] >= 0.98
    assert match["pixel_error_levels"] <= 2
    assert ms["stock"] / ms["ours"] >= 5
