"""The shipped screen, unchanged, on a toy world with planted policies and faults."""

import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def screen(pytester, pytestconfig, monkeypatch):
    root = pytestconfig.rootpath
    shutil.copytree(root / "suites/wrist_screen", pytester.path / "suites/wrist_screen")
    world = (Path(__file__).parent / "planted/toy_wrist_world.py").read_text()
    pytester.makeconftest(world)
    pytester.makeini(f"[pytest]\npythonpath = . {root}\naddopts = --import-mode=importlib")
    monkeypatch.setenv("SIMGATE_CACHE", str(pytester.path / "cache"))

    def run(plant):
        monkeypatch.setenv("PLANT", plant)
        result = pytester.runpytest_subprocess("suites", "-q", "--simgate-dir=run")
        summary = json.loads((pytester.path / "run/summary.json").read_text())
        red = [g["id"] for g in summary["gates"] if g["status"] in ("failed", "inconclusive")]
        return result.ret, summary, {gate.split("::")[1].partition("[")[0] for gate in red}

    return run


@pytest.mark.parametrize(
    ("verdict", "exit", "episodes"),
    [
        ("F-instrument", 1, 400),
        ("F-null", 0, 700),
        ("F-flat", 0, 1100),
        ("F-live", 0, 1100),
        ("inconclusive", 0, 1100),
    ],
)
def test_each_verdict_can_be_reached(screen, verdict, exit, episodes):
    status, summary, _ = screen(verdict)
    assert (status, summary["verdicts"]) == (exit, {"wrist_screen": verdict})
    assert sum(c["ok"] for c in summary["cells"] if c["experiment"] == "wrist_screen") == episodes
    payloads = [
        e for e in summary["findings"]["wrist_screen"]["estimates"] if "payload" in e["label"]
    ]
    assert [payload["low"] > 0 for payload in payloads] == [True, True] * (verdict == "F-live")


@pytest.mark.parametrize(
    ("fault", "gates"),
    [
        ("remembers", {"baseline_repeats_bit_for_bit", "every_arm_starts_in_the_same_state"}),
        ("cube slides", {"a_still_policy_makes_no_progress"}),
        ("empty mask", {"mask_finds_the_arm", "degraded_feeds_are_less_honest"}),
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
