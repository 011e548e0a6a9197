"""Is a simulator's plumbing sound, and what does an episode cost?"""

import shlex

import pytest_simgate as simgate
from fixtures.so101_tasks.gates import CheckGates
from fixtures.so101_tasks.selection import SELECTION
from pytest_simgate import Case, Recorder, Results, Verdict
from pytest_simgate.sims.gymnasium.preflight import cameras, contract, control, cost, repeatability
from pytest_simgate.sims.gymnasium.preflight.survey import survey

named = shlex.join(SELECTION.arguments)
preflight = simgate.Experiment(
    "simulator_preflight" if named else "twin_preflight",
    question="Can this simulator be trusted with a paired evaluation?",
    seeds=[0],  # the first of the few that each check uses
    tiers=SELECTION.subjects,
    notices=[f"Probed with {named}"] if named else [],
    limits=["GO speaks for the plumbing on this machine, not for likeness to a real robot."],
)
gates = CheckGates(preflight)

test_builds_and_steps = gates.first(contract.BuildsAndSteps())
test_frames_are_usable = gates.add(cameras.FramesAreUsable(image_px=224))
test_frozen_without_randomisation = gates.add(repeatability.FrozenWithoutRandomisation())
test_frames_respond_to_light = gates.add(cameras.FramesRespondToLight(share=0.1))
test_resets_by_seed = gates.add(repeatability.ResetsBySeed())
test_truncates_at_its_horizon = gates.add(contract.TruncatesAtItsHorizon())
test_reports_predicates = gates.add(contract.ReportsPredicates())
test_actions_are_joint_targets = gates.add(control.ActionsAreJointTargets())
test_limits_are_the_robots = gates.add(control.LimitsAreTheRobots())
test_holds_its_pose = gates.add(control.HoldsItsPose(steps=30, drift_rad=0.005))
test_tracks_a_random_walk = gates.add(
    control.TracksARandomWalk(steps=30, step_rad=0.04, median_rad=0.025, worst_rad=0.05)
)
test_doing_nothing_fails = gates.add(contract.DoingNothingFails(episodes=20))
test_expert_solves_it = gates.add(contract.ExpertSolvesIt(episodes=20, at_least=18))
test_forgets_earlier_episodes = gates.add(
    repeatability.ForgetsEarlierEpisodes(episodes=12, steps=50)
)
test_randomisation_follows_the_seed = gates.add(repeatability.RandomisationFollowsTheSeed())
test_switches_do_something = gates.add(cameras.SwitchesDoSomething())
# The wrist screen has 11 cells of 100 seeds.
test_screen_is_affordable = gates.add(cost.ScreenIsAffordable(episodes=1100, budget_hours=24))


@preflight.episodes
def test_probe(case: Case, record: Recorder) -> None:
    record(**survey(SELECTION.subjects[case.tier](), gates.checks, case.seed))


@preflight.verdict
def test_verdict(results: Results) -> Verdict:
    gates.note_faults_and_gaps(results)
    if failing := [name.removeprefix("test_") for name in results.failing_gates]:
        return Verdict("NO-GO", f"Failed: {', '.join(failing)}.")
    return Verdict("GO", f"{gates.applied(results)} of {len(gates.checks)} checks apply, and hold.")
