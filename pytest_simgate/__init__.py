"""Paired, gated robot-simulation experiments as pytest suites."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_simgate.design.design import Case, Sequential, Verdict
    from pytest_simgate.design.experiment import Experiment, Stage
    from pytest_simgate.honesty.reference import StandIn
    from pytest_simgate.plugin.settings import options
    from pytest_simgate.protocols.command_monitor import calibrate_limits, command_monitor
    from pytest_simgate.protocols.policies import best_policy, policy_gate
    from pytest_simgate.protocols.preflight import Subject, preflight
    from pytest_simgate.protocols.renderer_gate import renderer_gate
    from pytest_simgate.protocols.stress_ladder import breaking_point, stress_ladder, stress_map
    from pytest_simgate.protocols.wrist_screen import wrist_screen, wrist_success
    from pytest_simgate.results.recorder import Leader, Recorder
    from pytest_simgate.results.sample import Sample
    from pytest_simgate.results.view import Results
    from pytest_simgate.rollout.episode import Episode, Simulator, run_episode
    from pytest_simgate.rollout.feeds import ArmBlur, Blackout, CameraFeed, Freeze, Witness
    from pytest_simgate.rollout.observation import Observation
    from pytest_simgate.rollout.policies.load import load_policy
    from pytest_simgate.sims.libero import libero_tasks
    from pytest_simgate.sims.task import Task
    from pytest_simgate.stats.estimate import Check, Estimate

# Every pytest run imports this package, so each name loads on first use.
_NAMES_BY_MODULE = {
    "design.design": ("Case", "Sequential", "Verdict"),
    "design.experiment": ("Experiment", "Stage"),
    "honesty.reference": ("StandIn",),
    "plugin.settings": ("options",),
    "protocols.command_monitor": ("calibrate_limits", "command_monitor"),
    "protocols.policies": ("best_policy", "policy_gate"),
    "protocols.preflight": ("Subject", "preflight"),
    "protocols.renderer_gate": ("renderer_gate",),
    "protocols.stress_ladder": ("breaking_point", "stress_ladder", "stress_map"),
    "protocols.wrist_screen": ("wrist_screen", "wrist_success"),
    "results.recorder": ("Leader", "Recorder"),
    "results.sample": ("Sample",),
    "results.view": ("Results",),
    "rollout.episode": ("Episode", "Simulator", "run_episode"),
    "rollout.feeds": ("ArmBlur", "Blackout", "CameraFeed", "Freeze", "Witness"),
    "rollout.observation": ("Observation",),
    "rollout.policies.load": ("load_policy",),
    "sims.libero": ("libero_tasks",),
    "sims.task": ("Task",),
    "stats.estimate": ("Check", "Estimate"),
}

# The names whose call declares an experiment.
DECLARERS = {"Experiment"} | {
    name
    for module, names in _NAMES_BY_MODULE.items()
    for name in names
    if module.startswith("protocols.") and name not in ("Subject", "calibrate_limits")
}

__all__ = [
    "ArmBlur",
    "Blackout",
    "CameraFeed",
    "Case",
    "Check",
    "Episode",
    "Estimate",
    "Experiment",
    "Freeze",
    "Leader",
    "Observation",
    "Recorder",
    "Results",
    "Sample",
    "Sequential",
    "Simulator",
    "Stage",
    "StandIn",
    "Subject",
    "Task",
    "Verdict",
    "Witness",
    "best_policy",
    "breaking_point",
    "calibrate_limits",
    "command_monitor",
    "libero_tasks",
    "load_policy",
    "options",
    "policy_gate",
    "preflight",
    "renderer_gate",
    "run_episode",
    "stress_ladder",
    "stress_map",
    "wrist_screen",
    "wrist_success",
]


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
