"""What the renderer gate does to each side besides running the policy: physics, time, honesty."""

from statistics import fmean

import numpy as np

from pytest_simgate import Case, Experiment, Leader, Recorder, Results
from pytest_simgate.honesty.judge import FRAME_PX
from pytest_simgate.honesty.poses import POSE_COUNTS
from pytest_simgate.honesty.scale import FOOTAGE_TITLES, why_auroc_cannot_measure
from pytest_simgate.protocols.pictures import attach_frames
from pytest_simgate.protocols.renderer_gate.gate import BASE, CANDIDATE, SIDES, Gate
from pytest_simgate.rollout.drivers import Clumsy
from pytest_simgate.rollout.episode import run_episode
from pytest_simgate.rollout.observation import Array, as_uint8
from pytest_simgate.sims.film import revisit

PHYSICS_SEEDS = 20
TIMED_SEEDS, TIMED_TICKS, TIMED_PASSES = 20, 5, 2
HONESTY_MARGIN_AUROC = 0.05
DISTANCE_RATIO = 1.05


def declare_probes(gate: Gate, prefix: str) -> list[Experiment]:
    physics = gate.companion(
        f"{prefix}_physics",
        seeds=gate.seeds[:PHYSICS_SEEDS],
        arms=SIDES,
        tiers=["expert", "clumsy"],
        follows={CANDIDATE: BASE},
        film=gate.film,
        titles=gate.titles,
        fixed_seeds=True,
    )
    physics.episodes(gate.test(test_same_actions))
    physics.gate(gate.test(test_physics_is_untouched))
    gate.timing = gate.companion(
        f"{prefix}_time",
        seeds=gate.seeds[:TIMED_SEEDS],
        fixed_seeds=True,
        timings=[f"{side}_ms" for side in SIDES],
    )
    gate.timing.episodes(gate.test(test_render))
    gate.timing.gate(gate.test(test_rendering_is_not_much_slower))
    if not gate.realism.notice:
        return [physics, gate.timing]
    honesty = gate.honesty = gate.companion(
        f"{prefix}_honesty",
        seeds=range(POSE_COUNTS["manipulation", "held_out"]),  # each is a held-out pose
        arms=["real", "calibration", "black", *SIDES],
        fixed_seeds=True,
        stand_in=gate.realism.notice,
        titles=gate.titles
        | FOOTAGE_TITLES
        | {"black": "black frame", f"{prefix}_honesty": "fakeness"},
    )
    honesty.stage("held_out", arms=["real", "black", *SIDES])
    honesty.stage(
        "calibration", arms=["calibration"], first_seeds=POSE_COUNTS["manipulation", "calibration"]
    )
    honesty.episodes(gate.test(test_pose))
    honesty.gate(gate.test(test_honesty_would_notice_a_black_frame))
    honesty.gate(gate.test(test_honesty_is_no_worse))
    return [physics, honesty, gate.timing]


def test_same_actions(gate: Gate, case: Case, record: Recorder, leader: Leader | None) -> None:
    side = gate.sides[case.arm]
    gate.require_cameras()
    gate.realism.check()
    if leader:
        actions = leader.trace["actions"]
        episode = run_episode(side, lambda _: actions, case.seed, max_ticks=len(actions))
    else:
        driver = Clumsy(gate.driver) if case.tier == "clumsy" else gate.driver
        episode = run_episode(side, driver, case.seed)
    record.episode(gate.require(episode, gate.rules.margins))
    record(max_ticks=side.max_ticks)


def test_physics_is_untouched(gate: Gate, results: Results) -> None:
    """The same actions give bit-identical states, which are scored the same."""
    for tier in results.design.tiers:
        for metric in ("trace_sha256", "max_ticks", *gate.rules.margins):
            base, candidate = (results.sample(metric, arm=side, tier=tier) for side in SIDES)
            assert candidate.identical_to(base)


def test_render(gate: Gate, case: Case, record: Recorder) -> None:
    """Each seed takes another stretch of its episode. A step's better time sheds the noise."""
    seeds = gate.timing.seeds
    actions = run_episode(gate.sides[BASE], gate.driver, case.seed).actions
    share = seeds.index(case.seed) / max(len(seeds) - 1, 1)
    first = round(share * max(len(actions) - TIMED_TICKS, 0))
    gaps: list[float] = []
    passes_s = [_timed(gate, case.seed, actions, first, gaps) for _ in range(TIMED_PASSES)]
    means_ms = 1000 * np.min(passes_s, axis=0).mean(axis=0)
    record(**{f"{name}_ms": float(ms) for name, ms in zip(SIDES, means_ms, strict=True)})
    record(pixel_change_levels=fmean(gaps))


def _timed(
    gate: Gate, seed: int, actions: Array, first: int, gaps: list[float]
) -> list[list[float]]:
    """Each side's seconds for each tick from `first`. `gaps` gains how far their frames differ."""
    sides, times_s = gate.sides, []
    for side in sides.values():
        run_episode(side, lambda _: actions, seed, max_ticks=first)
    for turn, action in enumerate(actions[first : first + TIMED_TICKS]):
        gaps += (gap.mean() for *_, gap in _compared(gate).values())
        steps = {name: sides[name].drawn_step_s(action) for name in SIDES[:: (-1) ** turn]}
        times_s.append([steps[name][0] for name in SIDES])
        if any(over for _, over in steps.values()):
            break
    return times_s


def attach_before_and_after(gate: Gate) -> None:
    for side in gate.sides.values():
        side.reset(gate.seeds[0])
    rows = {
        camera: [before, after, (8 * gap).clip(max=255)]
        for camera, (before, after, gap) in _compared(gate).items()
    }
    attach_frames("Before, after and difference", rows, ["before", "after", "difference × 8"])


def _compared(gate: Gate) -> dict[str, tuple[Array, Array, Array]]:
    """For each camera as the sides now stand: the base's frame, the candidate's, and their gap."""
    before, after = (dict(gate.sides[name].observe().images) for name in SIDES)
    return {
        camera: (frame, after.get(camera, 0 * frame), _gap(frame, after.get(camera)))
        for camera, frame in before.items()
    }


def _gap(before: Array, after: Array | None) -> Array:
    """A frame that is gone, or of another size, differs wholly."""
    if after is None or after.shape != before.shape:
        return np.full(before.shape, 255)
    return abs(as_uint8(before).astype(int) - as_uint8(after))


def test_rendering_is_not_much_slower(gate: Gate, results: Results) -> None:
    """A drawn step, measured interleaved, takes within the declared ratio of the base's time."""
    slowdown = results.sample("candidate_ms").ratio(results.sample("base_ms"))
    assert slowdown.at_most(gate.rules.time_ratio)


def test_pose(gate: Gate, case: Case, record: Recorder) -> None:
    pool = "calibration" if case.arm == "calibration" else "held_out"
    pose, wrist = gate.realism.judge.pose(case.seed, "manipulation", pool), gate.wrist
    if case.arm in SIDES:
        seed, trace, tick = gate.realism.reference.moment(pose)
        (frame,) = revisit(gate.sides[case.arm], seed, trace, [tick], lambda o: o.images[wrist])
    elif case.arm == "black":
        frame = np.zeros((FRAME_PX, FRAME_PX, 3), np.uint8)
    else:
        frame = gate.realism.reference.frame(pose)
    record(distance=gate.realism.judge.distance(frame, "manipulation"), episode=pose.episode)


def test_honesty_would_notice_a_black_frame(gate: Gate, results: Results) -> None:
    """This encoder puts a black frame farther from this footage than the base's frames."""
    black, base = (gate.distances(results, arm) for arm in ("black", BASE))
    assert black.ratio(base).at_least(DISTANCE_RATIO)


def test_honesty_is_no_worse(gate: Gate, results: Results) -> None:
    """At manipulation poses, the wrist frames are no easier to tell from real footage."""
    gate.realism.describe(results.note)
    real, calibration, base, candidate = (
        gate.distances(results, arm) for arm in ("real", "calibration", *SIDES)
    )
    if why := why_auroc_cannot_measure(base.auroc(real).point, calibration.auroc(real).point):
        results.note(why)
        assert candidate.ratio(base).at_most(DISTANCE_RATIO)
    else:
        assert candidate.auroc_difference(base, real).at_most(HONESTY_MARGIN_AUROC)
