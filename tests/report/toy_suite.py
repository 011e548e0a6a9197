"""A dot that slides to a goal, with a gate in every state. The report's tests run a copy."""

import random

import allure
import numpy as np

import pytest_simgate as simgate

HOSTILE = "<img src=https://example.invalid/x onerror=alert(1)> @everyone [a](b) | </script>\x1b"

slide = simgate.Experiment(
    "slide",
    seeds=range(30),
    arms=["baseline", "candidate"],
    tiers=["nominal", "slippery", "icy"],
    question="Does the candidate still reach the goal on a slippery floor?",
    limits=["It is a dot, not a robot.", HOSTILE],
    notices=["STAND-IN: the floor is imagined."],
    film="test_toy:film",
    titles={"candidate": "new policy"},
)
floors = slide.stage("floors", tiers=["nominal", "slippery"])
ice = slide.stage("ice", tiers=["icy"], when=lambda results: False)


def film(case, trace):
    for (position_m,) in trace["states"]:
        frame = np.full((61, 201, 3), 230, np.uint8)
        frame[25:35, int(position_m * 190) : int(position_m * 190) + 10] = (200, 0, 0)
        yield frame


@slide.episodes
def test_episode(case, record):
    slips = (case.arm, case.tier) == ("candidate", "slippery") and case.seed % 3 > 0
    steps_m = np.full(10, 0.08 + 0.02 * random.Random(case.seed).random())
    steps_m[3:] *= 1 - 0.5 * slips
    states = np.cumsum([0, *steps_m])[:, None]
    record(success=states[-1, 0] > 0.82, progress_cm=100 * states[-1, 0])
    record(
        frame_crc=4_000_000_000 + case.seed, **{f"joint_{n}_error_rad": n / 7 for n in range(14)}
    )
    record.trace(states, steps_m[:, None])


def pair(results, metric):
    return [results.sample(metric, arm=arm, tier="slippery") for arm in ("candidate", "baseline")]


@floors.gate
def test_starts_are_paired(results):
    results.note(HOSTILE)
    results.film(0, arm="baseline", tier="nominal")
    page = '<img src="https://example.invalid/pixel.png">'
    allure.attach(page, HOSTILE, allure.attachment_type.HTML)
    one, other = (results.starts(arm=arm, tier="slippery") for arm in slide.arms)
    assert one.identical_to(other)


@floors.gate
def test_success_is_no_worse(results):
    """The candidate succeeds as often."""
    candidate, baseline = pair(results, "success")
    assert candidate.difference(baseline).at_least(-0.10)


@floors.gate
def test_progress_is_kept(results):
    candidate, baseline = pair(results, "progress_cm")
    assert candidate.ratio(baseline).at_least(0.77)


@ice.gate
def test_ice(results):
    assert results.sample("success", arm="baseline", tier="icy").all()


@slide.verdict
def test_verdict(results):
    from pytest_simgate.report.style import chart

    with chart("Progress by seed") as axes:
        for arm, sample in zip(
            ("candidate", "baseline"), pair(results, "progress_cm"), strict=True
        ):
            axes.plot(sample.seeds, sample.values, "o", label=arm)
        axes.set(xlabel="seed", ylabel="progress (cm)")
        axes.legend()
    candidate, baseline = pair(results, "success")
    results.rests_on(candidate.difference(baseline))
    return simgate.Verdict("worse", "No. The candidate stops short on a slippery floor.")


early = simgate.Experiment(
    "early", seeds=range(200), arms=["a", "b"], sequential=simgate.Sequential()
)


@early.episodes
def test_coin(case, record):
    record(success=case.seed % 3 > 0)


@early.gate
def test_stops_early(results):
    a, b = (results.sample("success", arm=arm) for arm in "ab")
    assert b.difference(a).at_least(-0.2)


flaky = simgate.Experiment("flaky", seeds=range(3))


@flaky.episodes
def test_crash(case, record):
    record(success=1 / case.seed > 0)


@flaky.gate
def test_needs_every_case(results):
    assert results.sample("success").all()
