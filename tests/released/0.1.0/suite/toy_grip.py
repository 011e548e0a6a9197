"""Registered and run by release 0.1.0. Any change of meaning here is a drift."""

import random

import allure

import pytest_simgate as simgate

MARGIN = 0.3

grip = simgate.Experiment(
    "grip",
    seeds=range(20),
    arms=["baseline", "candidate"],
    tiers=["dry", "wet", "icy"],
    budget_episodes=1e3,
    question="Is the candidate no worse?",
    limits=["It is a toy."],
)
dry = grip.stage("dry", tiers=["dry"])
wet = grip.stage("wet", tiers=["wet"], first_seeds=3, after=[dry])
icy = grip.stage("icy", tiers=["icy"], when=lambda results: False)
quick = simgate.Experiment("quick", seeds=range(60), sequential=simgate.Sequential(look_every=20))


@grip.episodes
def test_grip(case, record):
    reach = random.Random(case.seed).random() + 0.2 * (case.arm == "candidate")
    record(success=reach > 0.4, reach_cm=10 * reach, ticks=1)
    record.trace([[case.seed], [reach]], [[0.0]])
    if case.seed == 0:
        allure.attach("a first try", "remark")


@quick.episodes
def test_quick(case, record):
    record(success=case.seed != 7)


@dry.gate
def test_no_worse(results):
    baseline, candidate = (results.sample("success", arm=arm, tier="dry") for arm in grip.arms)
    results.note("Dry is the easy tier.")
    results.film(0, arm="candidate", tier="dry")
    allure.attach("seed,reach\n", "table", allure.attachment_type.CSV)
    assert candidate.difference(baseline).at_least(-MARGIN)


@wet.gate
def test_same_episodes(results):
    baseline, candidate = (results.traces(arm=arm, tier="wet") for arm in grip.arms)
    assert candidate.identical_to(baseline)


@quick.gate
def test_mostly_succeeds(results):
    assert results.sample("success").mean().within(0.75, float("inf"))


@grip.verdict
def test_verdict(results):
    reach_cm = results.sample("reach_cm", arm="candidate", tier="dry").mean()
    return simgate.Verdict("no-worse", f"The candidate reaches {reach_cm.point:.1f} cm.")
