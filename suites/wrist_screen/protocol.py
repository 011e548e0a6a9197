"""The wrist screen's design: who sees what, in which order, and the margins."""

import pytest_simgate as simgate
from fixtures.wrist.reference import STAND_IN
from pytest_simgate import Estimate, Results, Sample
from pytest_simgate.honesty.poses import POSE_COUNTS
from pytest_simgate.stats.ranks import SATURATED_AUROC

P1, P2 = POLICIES = ("P1_original", "P2_sim_adapted")
W0, W1, W2, W3, W4, T1 = ARMS = (
    "W0_baseline", "W1_blackout", "W2_freeze", "W3_arm_blur", "W4_materials", "T1_top_blackout",
)  # fmt: skip
MARGIN_CM = 1.5  # about a tenth of the way from the cube to the goal
SANITY_BANDS = {P1: ("engaged", 0.4, 1.0), P2: ("success", 0.1, 0.9)}
BURNED_SEEDS = range(1000, 10_000)

oracles = simgate.Experiment(
    "wrist_oracles",
    seeds=range(10),
    arms=[*ARMS, "W0_again", "identity", "hold_still"],
    tiers=POLICIES,
    fixed_seeds=True,
    policies=POLICIES,
    question="Is the instrument sound: repeatable, still when told to be, and paired?",
)
repeats = oracles.stage("repeats", arms=[W0, "W0_again", "identity"])
openings = oracles.stage("openings", arms=[*ARMS[1:], "hold_still"], tiers=[P1])

honesty = simgate.Experiment(
    "wrist_honesty",
    seeds=range(POSE_COUNTS["manipulation", "held_out"]),  # each is a held-out pose
    arms=["real", "calibration", *ARMS],
    tiers=["manipulation", "reset"],
    after=[oracles],
    fixed_seeds=True,
    stand_in=STAND_IN,
    question="How easily does a frozen encoder tell each wrist feed from real footage?",
)
honesty.stage("manipulation", arms=["real", *ARMS], tiers=["manipulation"])
honesty.stage(
    "calibration",
    arms=["calibration"],
    tiers=["manipulation"],
    first_seeds=POSE_COUNTS["manipulation", "calibration"],
)
honesty.stage(
    "reset", arms=["real", W0], tiers=["reset"], first_seeds=POSE_COUNTS["reset", "held_out"]
)

screen = simgate.Experiment(
    "wrist_screen",
    seeds=range(100),
    arms=ARMS,
    tiers=POLICIES,
    after=[oracles, honesty],
    burned_seeds=BURNED_SEEDS,
    budget_episodes=1100,
    policies=POLICIES,
    stand_in=STAND_IN,
    film="fixtures.wrist.arms:film",
    question="Does the fakeness of the simulated wrist camera change what the policy does?",
    limits=[
        "The large dose is measured only toward less honesty; a gain is an extrapolation.",
        "A policy near its success floor has little to lose, which weakens a null.",
        "This is simulation, on one task.",
        "P2 speaks for a class of policy, those fine-tuned on renders, not for yours.",
    ],
)


def effect(results: Results, arm: str, policy: str, metric: str = "progress_cm") -> Estimate:
    treated, baseline = (results.sample(metric, arm=each, tier=policy) for each in (arm, W0))
    return treated.difference(baseline)


def scores(results: Results, arm: str, phase: str = "manipulation") -> Sample:
    return results.of(honesty).sample("distance", arm=arm, tier=phase, cluster_by="episode")


def is_saturated(results: Results, arm: str) -> bool:
    """Whether this feed is so plainly fake that its AUROC has stopped measuring."""
    return scores(results, arm).auroc(scores(results, "real")).point >= SATURATED_AUROC


def wrist_is_used(results: Results) -> bool:
    blackouts = [effect(results, W1, policy) for policy in POLICIES]
    negligible = all(each.within(-MARGIN_CM, MARGIN_CM).holds for each in blackouts)
    return results.any_excludes(blackouts, 0).holds and not negligible


original = screen.stage("1-original", arms=[W0, W1, W3, T1], tiers=[P1])
adapted = screen.stage("2-adapted", arms=[W0, W1, W3], tiers=[P2], after=[original])
subtle = screen.stage("3-subtle", arms=[W2, W4], after=[adapted], when=wrist_is_used)
