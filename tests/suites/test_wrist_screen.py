"""The shipped screen, unchanged, on a toy world with planted policies and faults."""

import re

import pytest


@pytest.fixture
def screen(on_the_toy_world):
    def run(plant):
        status, summary = on_the_toy_world("wrist_screen", plant)
        red = [g["id"] for g in summary["gates"] if g["status"] in ("failed", "inconclusive")]
        return status, summary, {gate.split("::")[-1].partition("[")[0] for gate in red}

    return run


@pytest.mark.parametrize(
    ("verdict", "exit", "episodes"),
    [
        ("F-instrument", 1, 300),
        ("F-null", 0, 600),
        ("F-flat", 0, 1200),
        ("F-live", 0, 1200),
        ("inconclusive", 0, 1200),
    ],
)
def test_each_verdict_can_be_reached(screen, verdict, exit, episodes):
    status, summary, _ = screen(verdict)
    assert (status, summary["verdicts"]) == (exit, {"wrist_screen": verdict})
    assert sum(c["ok"] for c in summary["cells"] if c["experiment"] == "wrist_screen") == episodes
    finding = summary["findings"]["wrist_screen"]
    answer = {"F-live": "Yes", "F-null": "No", "F-flat": "No"}.get(verdict, "Cannot tell")
    assert re.match(rf"{answer}\. With .* \d+% of the time, against \d+%", finding["sentence"])
    assert finding["estimates"][0]["is_decisive"]
    payloads = [
        e for e in summary["findings"]["wrist_screen"]["estimates"] if "payload" in e["label"]
    ]
    assert [payload["low"] > 0 for payload in payloads] == [True, True] * (verdict == "F-live")
    assert ("is planted" in summary["findings"]["wrist_screen"]["sentence"]) == (
        verdict == "F-live"
    )


def test_no_payload_is_given_unless_reset_is_more_honest(screen):
    finding = screen("fake at reset")[1]["findings"]["wrist_screen"]
    assert finding["verdict"] == "F-live" and "no less fake" in finding["notes"][0]
    assert not [each for each in finding["estimates"] if "payload" in each["label"]]


@pytest.mark.parametrize(
    ("fault", "gates"),
    [
        ("remembers", {"baseline_repeats_bit_for_bit"}),
        ("remembers later", {"every_arm_starts_in_the_same_state"}),
        ("cube slides", {"a_still_policy_makes_no_progress"}),
        ("empty mask", {"mask_finds_the_arm"}),
        ("blur reads as real", {"degraded_feeds_are_less_honest"}),
        ("odd calibration", {"real_footage_reads_as_real"}),
        ("spawns drift", {"spawns_are_paired_and_untouched"}),
        ("strikes the cube", {"spawns_are_paired_and_untouched"}),
        ("never fails", {"baseline_is_in_its_sanity_band"}),
        ("materials do nothing", {"each_feed_reached_the_policy"}),
    ],
)
def test_each_abort_gate_stops_the_screen_with_no_claim(screen, fault, gates):
    status, summary, red = screen(fault)
    assert (status, summary["verdicts"]) == (1, {})
    assert red >= {f"test_{gate}" for gate in gates}
