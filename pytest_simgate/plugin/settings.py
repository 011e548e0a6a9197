"""The options, parsed and checked against the experiments they apply to."""

import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import pytest

from pytest_simgate.design.design import Design
from pytest_simgate.design.experiment import Experiment
from pytest_simgate.design.levels import format_seeds, parse_seeds
from pytest_simgate.design.protocol import Protocol
from pytest_simgate.digests import file_sha256
from pytest_simgate.errors import DesignError, SimgateError, unknown
from pytest_simgate.plugin import RUNNING
from pytest_simgate.plugin.baseline import Comparison
from pytest_simgate.plugin.env_options import EnvOptions
from pytest_simgate.results import provenance
from pytest_simgate.sims.vulkan import driver_description

# These change how a run is kept or judged. Any other --simgate-* option, a suite's own included,
# may change its episodes, so it goes into the provenance and into rerun commands.
_HANDLED_APART = (
    "dir",
    "require_gates",
    "resume",
    "recorded",
    "reason",
    "baseline",
    "seeds",
    "policy",
    "reference",
)


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except (SimgateError, OSError) as error:
        raise pytest.UsageError(f"simgate: {error}") from None


@dataclass(frozen=True)
class Settings:
    """The one way in which options reach code: as `simgate.options()`, or `simgate_settings`."""

    root: Path = field(default_factory=Path.cwd)
    seeds: list[int] | None = None
    policies: dict[str, str] = field(default_factory=dict)
    reference: Path | None = None
    encoder: str | None = None
    monitor_limits: Path | None = None
    envs: EnvOptions = field(default_factory=EnvOptions)
    reasons: dict[str, str] = field(default_factory=dict)
    baseline: str | None = None
    comparison: Comparison | None = None
    other_options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, config: pytest.Config) -> "Settings":
        option, here = config.option, config.invocation_params.dir
        policies = _assignments("--simgate-policy", "NAME=SPEC", option.simgate_policy)
        for spec in policies.values():
            is_stochastic(spec)
        reference, limits = option.simgate_reference, os.environ.get("SIMGATE_MONITOR_LIMITS")
        return cls(
            root=config.rootpath,
            seeds=None if option.simgate_seeds is None else parse_seeds(option.simgate_seeds),
            policies=policies,
            reference=reference and (here / reference).resolve(),
            encoder=option.simgate_encoder,
            monitor_limits=here / limits if limits else None,
            envs=EnvOptions.parse(
                option.simgate_env, option.simgate_env_kwargs, option.simgate_env_switch
            ),
            reasons=_assignments("--simgate-reason", "GATE=TEXT", option.simgate_reason),
            baseline=option.simgate_baseline,
            comparison=Comparison.current(config),
            other_options={
                f"--{name.replace('_', '-')}": value if value is True else _texts(value)
                for name, value in vars(option).items()
                if name.startswith("simgate_") and value and name[8:] not in _HANDLED_APART
            },
        )

    def specs(self, experiments: Collection[Experiment]) -> list[str]:
        """Of every policy that the run loads by name."""
        declared = (spec for each in _protocols(experiments) for spec in each.policy_specs)
        return list(dict.fromkeys([*self.policies.values(), *declared]))

    def check(self, experiments: Collection[Experiment]) -> None:
        """Refuse an option that would silently do nothing."""
        if sys.flags.optimize:
            raise DesignError("python -O drops the asserts in gates' helpers: unset PYTHONOPTIMIZE")
        roles = [role for each in experiments for role in each.roles]
        reasoned = [name.partition("[")[0].rpartition("::")[2] for name in self.reasons]
        gates = [role.function.__name__ for role in roles if role.kind == "gate"]
        policies = [name for each in experiments for name in each.policies]
        for kind, given, valid in (
            ("gate", reasoned, gates),
            ("policy name", self.policies, policies),
        ):
            if strangers := [name for name in given if name not in valid]:
                raise unknown(kind, strangers[0], dict.fromkeys(valid))
        if self.reference and not any(each.stand_in for each in experiments):
            raise DesignError("no collected experiment uses footage: drop --simgate-reference")
        if self.reference and not self.reference.exists():
            raise DesignError(f"--simgate-reference: {self.reference} does not exist")
        if self.comparison and not any(each.baseline_arms for each in experiments):
            raise DesignError("no collected experiment has baseline_arms: drop --simgate-baseline")
        if self.envs.names and not any(each.is_retargeted for each in _protocols(experiments)):
            raise DesignError(
                "--simgate-env is for the wrist screen, the renderer gate and the preflight, and "
                "none of them was collected: give this suite its task in its own file"
            )

    def require_baseline(self, experiments: Collection[Experiment]) -> None:
        """A tree compared with itself would always be green."""
        if not self.comparison and (needy := [e.name for e in experiments if e.baseline_arms]):
            raise DesignError(
                f"{needy[0]} needs a base to compare with: "
                "add --simgate-baseline origin/main, or another git ref"
            )

    def provenance(self, experiments: Collection[Experiment]) -> dict[str, Any]:
        specs = [spec for spec in self.specs(experiments) if "://" not in spec]
        policies = [spec for spec in specs if not spec.startswith("lerobot:")]
        tasks = [name for each in _protocols(experiments) for name in each.imports]
        code = provenance.code_hashes(self.root)
        code |= _package_code(policies, installed_too=True) | _package_code(
            tasks, installed_too=False
        )
        for spec in (each for each in specs if each not in policies):
            code |= _checkpoint_files(spec)
        found: dict[str, Any] = {
            **provenance.machine(),
            "graphics_driver": driver_description(),
            "policies": self.policies,
            "reference": self.reference and provenance.listing(self.reference),
            "options": self.other_options,
            "code": code,
        }
        if self.monitor_limits and self.monitor_limits.is_file():
            found["monitor_limits"] = file_sha256(self.monitor_limits)
        if self.comparison:
            tops = {name.partition("/")[0] for name in code}
            candidate_code = provenance.hashes_under(Path(self.comparison.candidate_root), tops)
            found |= {"baseline": self.comparison.commit, "candidate_code": candidate_code}
        return found

    def design(self, experiment: Experiment) -> Design:
        """The experiment as this run does it, with what its reader must know about that."""
        design = experiment.design(self.seeds)
        notices = list(design.notices)
        if experiment.stand_in:
            own_footage = f"Reference footage: {self.reference}."
            notices.append(own_footage if self.reference else experiment.stand_in)
        for name in experiment.policies:
            if name in self.policies:
                notices.append(f"The policy {name} is replaced by {self.policies[name]}.")
            if name in self.policies and is_stochastic(self.policies[name]):
                notices.append(f"{name} is declared stochastic, so pairing is not exact.")
        return replace(design, notices=notices)

    @property
    def arguments(self) -> list[str]:
        """The options that a rerun of one case needs."""
        return [
            *([f"--simgate-seeds={format_seeds(self.seeds)}"] if self.seeds else []),
            *(f"--simgate-policy={name}={spec}" for name, spec in self.policies.items()),
            *([f"--simgate-reference={self.reference}"] if self.reference else []),
            *([f"--simgate-baseline={self.comparison.commit}"] if self.comparison else []),
            *(
                argument
                for name, values in self.other_options.items()
                for argument in ([name] if values is True else (f"{name}={v}" for v in values))
            ),
        ]


def options() -> Settings:
    """The --simgate-* options of the pytest run that is going on, or their defaults."""
    return Settings.of(RUNNING[-1]) if RUNNING else Settings()


def _protocols(experiments: Collection[Experiment]) -> list[Protocol]:
    return list(dict.fromkeys(each.protocol for each in experiments if each.protocol))


def _package_code(names: list[str], *, installed_too: bool) -> dict[str, str]:
    """The files behind each `module:member`, which is imported only when an episode starts."""
    hashes: dict[str, str] = {}
    for package in {name.partition(":")[0].partition(".")[0] for name in names}:
        found = PathFinder.find_spec(package, [*sys.path, str(Path.cwd())])
        places = found.submodule_search_locations or [str(found.origin)] if found else []
        for place in map(Path, places):
            if installed_too or not place.is_relative_to(sys.prefix):
                hashes |= provenance.hashes_under(place.parent, [place.name])
    return hashes


def _checkpoint_files(spec: str) -> dict[str, str]:
    from pytest_simgate.rollout.policies.checkpoint import folder_of
    from pytest_simgate.rollout.policies.spec import parse_spec

    folder = folder_of(parse_spec(spec))
    return {
        path.as_posix(): provenance.fingerprint(path) for path in provenance.project_files(folder)
    }


def _texts(value: object) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value])]


def _assignments(option: str, form: str, texts: list[str]) -> dict[str, str]:
    pairs = (re.fullmatch(r"(?s)([^=\[]*(?:\[.*?\])?)\s*=(.*)", text) for text in texts)
    assigned = {pair[1].strip(): pair[2].strip() for pair in pairs if pair}
    if len(assigned) < len(texts) or not all(assigned.values()) or "://" in "".join(assigned):
        raise DesignError(f"write {option} as {form}, once for each name")
    return assigned


def is_stochastic(spec: str) -> bool:
    """Parsing also refuses a key written into a URL, before the spec is shown or stored."""
    from pytest_simgate.rollout.policies.spec import parse_spec

    return parse_spec(spec).stochastic
