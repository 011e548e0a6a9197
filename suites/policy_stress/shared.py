"""What the three questions of this suite have in common."""

from collections.abc import Iterable
from typing import Any

import pytest_simgate as simgate
from fixtures.robosuite_tasks.ladder import TUNING_SEEDS
from pytest_simgate import Results

LIMITS = [
    "Simulation only: MuJoCo's soft contacts are not a real gripper's.",
    "Unless replaced, the policy is a script that reads true poses and never retries.",
    "Retention is relative to the task's own nominal success, so it does not rank tasks.",
]


def experiment(kind: str, task: str, *, seed_count: int, **design: Any) -> simgate.Experiment:
    return simgate.Experiment(
        f"{kind}_{task}",
        seeds=range(TUNING_SEEDS.stop, TUNING_SEEDS.stop + seed_count),
        burned_seeds=TUNING_SEEDS,
        policies=[task],
        limits=LIMITS,
        film="fixtures.robosuite_tasks.rig:film",
        **design,
    )


def assert_stress_applied(results: Results, tiers: Iterable[str], arm: str | None = None) -> None:
    """The solver used the mass and friction asked for, and contacts occurred to show it."""
    for tier in tiers:
        applied = results.sample("stress_applied", arm=arm, tier=tier).all()
        assert applied
        touched = results.sample("touched", arm=arm, tier=tier).values.any()
        assert touched, f"nothing touched an object at {tier}, so its friction is unproven"
