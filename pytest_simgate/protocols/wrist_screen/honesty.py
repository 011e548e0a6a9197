"""The second stage, where there is footage: how easily is each feed told from it?"""

from itertools import pairwise

from pytest_simgate import Case, Experiment, Recorder, Results
from pytest_simgate.honesty.poses import POSE_COUNTS
from pytest_simgate.honesty.scale import FOOTAGE_TITLES, REAL_AUROCS
from pytest_simgate.protocols.wrist_screen import pictures
from pytest_simgate.protocols.wrist_screen.arms import T1, W0, W1, W3, W4
from pytest_simgate.protocols.wrist_screen.screen import Screen


def declare_honesty(screen: Screen, name: str) -> Experiment:
    feeds = [arm for arm in screen.arms if arm != T1]
    honesty = screen.companion(
        name,
        seeds=range(POSE_COUNTS["manipulation", "held_out"]),  # each is a held-out pose
        arms=["real", "calibration", *feeds],
        tiers=["manipulation", "reset"],
        after=[screen.oracles],
        fixed_seeds=True,
        stand_in=screen.stand_in,
        titles=screen.titles | FOOTAGE_TITLES | {name: "fakeness"},
        question="How easily does a frozen encoder tell each wrist feed from real footage?",
    )
    manipulation = ["manipulation"]
    honesty.stage("manipulation", arms=["real", *(a for a in feeds if a != W3)], tiers=manipulation)
    if W3 in feeds:
        honesty.stage("blur", arms=[W3], tiers=manipulation, when=screen.can_blur)
    honesty.stage(
        "calibration",
        arms=["calibration"],
        tiers=manipulation,
        first_seeds=POSE_COUNTS["manipulation", "calibration"],
    )
    honesty.stage(
        "reset", arms=["real", W0], tiers=["reset"], first_seeds=POSE_COUNTS["reset", "held_out"]
    )
    honesty.episodes(screen.test(test_pose))
    honesty.gate(screen.test(test_real_footage_reads_as_real))
    honesty.gate(screen.test(test_degraded_feeds_are_less_honest))
    return honesty


def test_pose(screen: Screen, case: Case, record: Recorder) -> None:
    judge, reference = screen.realism.judge, screen.realism.reference
    pool = "calibration" if case.arm == "calibration" else "held_out"
    pose = judge.pose(case.seed, case.tier, pool)
    is_feed = case.arm in screen.arms
    frame = (
        screen.wrist_frame(case.arm, reference.moment(pose)) if is_feed else reference.frame(pose)
    )
    record(distance=judge.distance(frame, case.tier), episode=pose.episode)


def test_real_footage_reads_as_real(screen: Screen, results: Results) -> None:
    """Real footage reads as real: its measured fakeness is at most 0.65."""
    screen.realism.describe(results.note)
    fakeness, most = screen.auroc(results, "calibration").point, REAL_AUROCS[1]
    results.note(f"This tests the point, {fakeness:.3g}, against {most}, and not its interval.")
    assert fakeness <= most


def test_degraded_feeds_are_less_honest(screen: Screen, results: Results) -> None:
    """A black wrist view reads as more fake than the normal one.

    So does a blurred arm, where AUROC can measure.
    """
    poses = [screen.realism.judge.pose(index, "manipulation") for index in (0, 50, 99)]
    rows = {f"ep. {pose.episode}, tick {pose.tick}": pose for pose in poses}
    moments = {name: screen.realism.reference.moment(pose) for name, pose in rows.items()}
    pictures.attach_contact_sheet(screen, moments, [*map(screen.realism.reference.frame, poses)])

    left_out = [T1] if screen.can_blur(results) else [T1, W3]
    feeds = [arm for arm in screen.arms if arm not in left_out]
    for arm in feeds:
        screen.auroc(results, arm)
    screen.auroc(results, W0, "reset")
    real, baseline = screen.scores(results, "real"), screen.scores(results, W0)
    if not (why := screen.why_by_distance(results)):
        for arm in (arm for arm in feeds if arm in (W1, W3)):
            loss = screen.scores(results, arm).auroc_difference(baseline, real)
            assert loss.excludes(0) & loss.at_least(0)
        return
    results.note(why)
    loss = screen.scores(results, W1).difference(baseline)
    assert loss.excludes(0) & loss.at_least(0)
    if not can_order_looks(screen, results):
        results.note("The looks do not differ in distance as they should, so none is called truer.")


def can_order_looks(screen: Screen, results: Results) -> bool:
    """Whether the footage can say which arm looks more real.

    Where W0 is plainly fake, blur may bring it nearer to the footage, and a second look may do
    nothing. Neither is a fault of the screen, but the distances then support no claim on looks.
    """
    if not screen.honesty or not screen.why_by_distance(results):
        return bool(screen.honesty)
    fakest_first = [W3] * screen.can_blur(results) + [W0]
    fakest_first += [W4] * (W4 in screen.arms)
    scores = [screen.scores(results, arm) for arm in fakest_first]
    return all(faker.difference(truer).low > 0 for faker, truer in pairwise(scores))
