"""The options, parsed and checked against the experiments they apply to."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import pytest

from pytest_simgate.design.design import Design
from pytest_simgate.design.experiment import Experiment
from pytest_simgate.design.levels import format_seeds, parse_seeds
from pytest_simgate.errors import DesignError, SimgateError, unknown
from pytest_simgate.plugin.baseline import Comparison
from pytest_simgate.results import provenance
from pytest_simgate.sims.vulkan import driver_description

# These change how a run is kept or judged. Any other --simgate-* option, a suite's own included,
# may change its episodes, so it goes into the provenance and into rerun commands.
_HANDLED_APART = (
    "dir", "require_gates", "resume", "reason", "baseline", "seeds", "policy", "reference",
)  # fmt: skip


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except (SimgateError, OSError) as error:
        raise pytest.UsageError(f"simgate: {error}") from None


@dataclass(frozen=True)
class Settings:
    seeds: list[int] | None
    policies: dict[str, str]
    stochastic_policies: list[str]
    reference: Path | None
    reasons: dict[str, str]
    comparison: Comparison | None
    other_options: dict[str, Any]

    @classmethod
    def of(cls, config: pytest.Config) -> "Settings":
        option = config.option
        policies = _assignments("--simgate-policy", "NAME=SPEC", option.simgate_policy)
        reference = option.simgate_reference
        return cls(
            None if option.simgate_seeds is None else parse_seeds(option.simgate_seeds),
            policies,
            [name for name, spec in policies.items() if _is_stochastic(spec)],
            reference and (config.invocation_params.dir / reference).resolve(),
            _assignments("--simgate-reason", "GATE=TEXT", option.simgate_reason),
            Comparison.current(config),
            {
                f"--{name.replace('_', '-')}": value if value is True else _texts(value)
                for name, value in vars(option).items()
                if name.startswith("simgate_") and value and name[8:] not in _HANDLED_APART
            },
        )

    def check(self, experiments: Collection[Experiment]) -> None:
        """Refuse an option that would silently do nothing."""
        if sys.flags.optimize:
            raise DesignError("python -O drops the asserts in gates' helpers: unset PYTHONOPTIMIZE")
        roles = [role for each in experiments for stage in each.stages for role in stage.roles]
        gates = [role.function.__name__ for role in roles if role.kind == "gate"]
        policies = [name for each in experiments for name in each.policies]
        for kind, given, valid in (
            ("gate", self.reasons, gates),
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

    def require_baseline(self, experiments: Collection[Experiment]) -> None:
        """A tree compared with itself would always be green."""
        if not self.comparison and (needy := [e.name for e in experiments if e.baseline_arms]):
            raise DesignError(
                f"{needy[0]} needs a base to compare with: "
                "add --simgate-baseline origin/main, or another git ref"
            )

    def provenance(self, root: Path) -> dict[str, Any]:
        code = provenance.code_hashes(root)
        found: dict[str, Any] = {
            **provenance.machine(),
            "graphics_driver": driver_description(),
            "policies": self.policies,
            "reference": self.reference and provenance.listing(self.reference),
            "options": self.other_options,
            "code": code | self._policy_code(),
        }
        if self.comparison:
            tops = {name.partition("/")[0] for name in code}
            candidate_code = provenance.hashes_under(Path(self.comparison.candidate_root), tops)
            found |= {"baseline": self.comparison.commit, "candidate_code": candidate_code}
        return found

    def _policy_code(self) -> dict[str, str]:
        """The files of the user's own policies, which are imported only when an episode starts."""
        hashes: dict[str, str] = {}
        for spec in (each for each in self.policies.values() if "://" not in each):
            package = spec.partition(":")[0].partition(".")[0]
            if found := PathFinder.find_spec(package, [*sys.path, str(Path.cwd())]):
                for place in map(Path, found.submodule_search_locations or [str(found.origin)]):
                    hashes |= provenance.hashes_under(place.parent, [place.name])
        return hashes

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
            if name in self.stochastic_policies:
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


def _texts(value: object) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value])]


def _assignments(option: str, form: str, texts: list[str]) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    assigned = {name.strip(): value.strip() for name, _, value in pairs}
    if len(assigned) < len(texts) or not all(assigned.values()) or "://" in "".join(assigned):
        raise DesignError(f"write {option} as {form}, once for each name")
    return assigned


def _is_stochastic(spec: str) -> bool:
    """Parsing also refuses a key written into a URL, before the spec is shown or stored."""
    from pytest_simgate.rollout.policies.spec import parse_spec

    return parse_spec(spec).stochastic
