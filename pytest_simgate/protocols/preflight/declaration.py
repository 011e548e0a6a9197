"""The preflight as an experiment: a case for each environment, and a gate for each probe."""

import re
import shlex
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pytest

from pytest_simgate import Case, Recorder, Results, Stage, Task, Verdict
from pytest_simgate.design.protocol import Protocol
from pytest_simgate.errors import DesignError
from pytest_simgate.plugin.settings import Settings, options
from pytest_simgate.protocols.base import not_asked
from pytest_simgate.protocols.preflight import cameras, contract, control, cost, repeatability
from pytest_simgate.protocols.preflight.probe import Probe
from pytest_simgate.protocols.preflight.subject import Subject, named_subject
from pytest_simgate.protocols.preflight.survey import Findings, survey

Probed = Task | Subject | Callable[[], Subject]

PROBES: tuple[Probe, ...] = (
    contract.BuildsAndSteps(),  # if it fails, the others stop
    cameras.FramesAreUsable(),
    repeatability.FrozenWithoutRandomisation(),
    cameras.FramesRespondToLight(share=0.1),
    repeatability.ResetsBySeed(),
    contract.TruncatesAtItsHorizon(),
    contract.ReportsPredicates(),
    control.ActionsAreJointTargets(),
    control.LimitsAreTheRobots(),
    control.HoldsItsPose(steps=30, drift_rad=0.005),
    control.TracksARandomWalk(steps=30, step_rad=0.04),
    contract.DoingNothingFails(episodes=20),
    contract.ExpertSolvesIt(episodes=20, at_least=18),
    repeatability.ForgetsEarlierEpisodes(episodes=12),
    repeatability.RandomisationFollowsTheSeed(),
    cameras.SwitchesDoSomething(),
    cost.ScreenIsAffordable(episodes=1200, budget_hours=24),  # the shipped wrist screen's size
)


class Preflight(Protocol):
    subjects: Mapping[str, Probed]


def preflight(
    probed: Probed | Mapping[str, Probed],
    *,
    name: str = "preflight",
    alias: str | None = None,
    instead: Mapping[str, Probed] | None = None,
) -> Preflight:
    """Can this simulator be trusted with a paired evaluation?

    Each environment is one case, probed as a Task drives it, so what a Task mends is no finding. A
    gate that applies to none of them is skipped, and the verdict says what it needs. An exception
    fails the check that met it, and a failure to build stops the rest. No probe's episode is longer
    than 1,000 steps.

    Under `--simgate-env` the experiment is named `simulator_preflight`. A ManiSkill task is then
    built on the CPU with `obs_mode="rgb"`, `control_mode="pd_joint_pos"` and 224 px cameras. A
    robosuite task gets a Panda, two 224 px cameras and a horizon of 100. `--simgate-env-kwargs`
    overrides these.

    Joints, lights and conditions are read from ManiSkill, robosuite and Gymnasium's MuJoCo
    environments. Any other can offer them:

    - `joint_limits_rad` (n × 2), with `joints_rad`, `qpos` or `joint_pos` in the observation, for
      the action, hold and tracking checks;
    - `switch_lights_off()`, and optionally `arm_mask(camera)`, for the lighting check;
    - `conditions()`, the numbers that randomisation may move, for the frozen check;
    - `physical_state()`, to compare the whole state and not just the observation.

    Args:
        probed: A Task or a Subject, or several by name.
        name: As for an `Experiment`.
        alias: `--simgate-env` puts other environments in place of `probed`, and with this name adds
            them again.
        instead: Others to put in their place, for a suite's own options.
    """
    settings = options()
    declared = probed if isinstance(probed, Mapping) else {_name_of(probed): probed}
    chosen = _chosen(settings, declared, alias, instead or {})
    given = [each for each in settings.arguments if each.split("=")[0] in settings.other_options]
    flight = Preflight(
        "simulator_preflight" if chosen else name,
        seeds=[0],  # the first of the few that each probe uses
        tiers=chosen or declared,
        question="Can this simulator be trusted with a paired evaluation?",
        notices=[f"Probed with {shlex.join(given)}"] if chosen else [],
        limits=["GO speaks for the plumbing on this machine, not for likeness to a real robot."],
    )
    flight.subjects, flight.is_retargeted = chosen or declared, bool(chosen)
    flight.terms = {probe.name: repr(vars(probe)) for probe in PROBES if vars(probe)}
    flight.episodes(flight.test(test_probe))
    probing = flight.stage("probing")
    _add_gate(flight, probing, PROBES[0])
    for probe in PROBES[1:]:
        # A stage of its own, so that a probe that never applies is skipped and not passed.
        stage = flight.stage(probe.name, arms=[], after=[probing], when=partial(_applies, probe))
        _add_gate(flight, stage, probe)
    flight.verdict(flight.test(test_verdict))
    return flight


def _name_of(probed: Any) -> str:
    return probed.task.name if isinstance(probed, Subject) else getattr(probed, "name", "task")


def _chosen(
    settings: Settings,
    declared: Mapping[str, Probed],
    alias: str | None,
    instead: Mapping[str, Probed],
) -> dict[str, Probed]:
    envs, pairs = settings.envs, list[tuple[str, Probed]]()
    if (envs.kwargs or envs.switches) and envs.names == [alias]:
        raise DesignError("name the environment to set with --simgate-env")
    for name in envs.names:
        tier = re.sub(r"[^\w.-]", "-", name.rpartition(":")[2])
        named = partial(named_subject, name, envs.kwargs, envs.switches)
        pairs += declared.items() if name == alias else [(tier, named)]
    pairs += instead.items()
    if len(dict(pairs)) < len(pairs):
        raise DesignError("two environments have the same name: give each once")
    return dict(pairs)


def _findings(probe: Probe, results: Results) -> Findings:
    seeds = results.design.seeds
    surveys = {
        tier if len(seeds) == 1 else f"{tier} (seed {seed})": results.metrics(seed, tier=tier)
        for tier in results.design.tiers
        for seed in seeds
    }
    return Findings(probe, surveys)


def _applies(probe: Probe, results: Results) -> bool:
    return _findings(probe, results).applies


def _add_gate(flight: Preflight, stage: Stage, probe: Probe) -> None:
    def gate(_: Preflight, results: Results) -> None:
        findings = _findings(probe, results)
        for line in findings.facts:
            results.note(line)
        if findings.problems:
            pytest.fail("\n".join(findings.problems), pytrace=False)

    gate.__name__, gate.__doc__ = f"test_{probe.name}", probe.__doc__
    stage.gate(flight.test(gate))


def test_probe(flight: Preflight, case: Case, record: Recorder) -> None:
    probed = flight.subjects[case.tier]
    probed = Subject(probed) if isinstance(probed, Task) else probed
    record(**survey(probed if isinstance(probed, Subject) else probed(), PROBES, case.seed))


def test_verdict(_: Preflight, results: Results) -> Verdict:
    found = {probe.name: _findings(probe, results) for probe in PROBES}
    first = PROBES[0].name
    for name in [first] if found[first].problems else found:
        for line in found[name].problems if found[name].applies else found[name].facts:
            results.note(f"{name} · {line}")
    if failing := [name.removeprefix("test_") for name in results.failing_gates]:
        return Verdict(
            "NO-GO", f"No. {len(failing)} of {len(found)} checks failed: {', '.join(failing)}."
        )
    skipped = [name for name in found if not found[name].applies]
    sentence = f"Yes. {len(found) - len(skipped)} of {len(found)} checks apply, and hold."
    return Verdict("GO", sentence + not_asked([", ".join(skipped)] * bool(skipped)))
