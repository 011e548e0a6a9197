"""What every protocol does with its task, its policies and the options that may replace them."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pytest_simgate.design.protocol import Protocol
from pytest_simgate.digests import array_sha256
from pytest_simgate.errors import DesignError, SetupError
from pytest_simgate.importing import import_named
from pytest_simgate.plugin.settings import Settings, is_stochastic, options
from pytest_simgate.rollout.episode import Episode, run_episode
from pytest_simgate.rollout.policies.spec import parse_spec
from pytest_simgate.sims.task import Task

if TYPE_CHECKING:
    from pytest_simgate.rollout.policies.load import CheckedPolicy

GivenPolicy = str | Callable[..., Any]  # a spec, a policy, or what makes one


class TaskProtocol(Protocol):
    """A protocol on one task. A subclass keeps its own arguments, then calls `freeze`."""

    def __init__(
        self,
        name: str,
        seeds: Iterable[int],
        task: Task,
        policies: Mapping[str, GivenPolicy],
        **design: Any,
    ) -> None:
        if not isinstance(task, Task):
            raise DesignError(f"{name} takes a simgate.Task, not a {type(task).__name__}")
        for given in policies.values():
            if not (isinstance(given, str) or callable(given)):
                raise DesignError(
                    f"a policy is a spec such as 'lab:load' or a callable, not {given!r}"
                )
        super().__init__(name, seeds, policies=policies, **design)
        self.settings = options()
        self._given = {name: self.settings.policies.get(name, policies[name]) for name in policies}
        self._loaded: dict[str, CheckedPolicy] = {}
        self.policy_specs = [each for each in self._given.values() if isinstance(each, str)]
        self.task = self.suited(task)
        self.imports = [task.env] if isinstance(task.env, str) else []
        self.notices += [
            f"{name} is declared stochastic, so pairing is not exact."
            for name in policies
            if self.is_stochastic(name)
        ]
        self.freeze(task=task, policies=policies)
        self.scorers += task.scorers

    def suited(self, task: Task) -> Task:
        suited = task.suited_to(map(parse_spec, self.policy_specs))
        notice = f"{task.name} is built with {suited.env_kwargs}, to suit its policies."
        if suited is not task and notice not in self.notices:
            self.notices.append(notice)
        return suited

    def freeze(self, **terms: object) -> None:
        """Keep these arguments for a registration, wherever their values came from."""
        self.terms |= {name: json.dumps(each, default=_plain) for name, each in terms.items()}

    def is_stochastic(self, name: str) -> bool:
        given = self._given[name]
        return isinstance(given, str) and is_stochastic(given)

    def policy(self, name: str | None = None) -> "CheckedPolicy":
        """Loaded once per process. The default is the first."""
        from pytest_simgate.rollout.policies.load import load_policy

        name = name or self.policies[0]
        if name not in self._loaded:
            self._loaded[name] = load_policy(self._given[name])
            self.resources.callback(self._loaded[name].close)
        return self._loaded[name]

    def replays(self, episode: Episode, seed: int) -> bool:
        """Whether the same actions give the same bits, as they must even if a policy samples."""
        actions = episode.actions
        again = run_episode(self.task, lambda _: actions, seed, max_ticks=len(actions))
        return array_sha256(again.states) == array_sha256(episode.states)

    def require(self, episode: Episode, metrics: Iterable[str]) -> Episode:
        """Stop at the first episode that lacks what the gates will read."""
        for metric in (each for each in metrics if each not in episode.metrics):
            remedy = "success=lambda simulator: ..." if metric == "success" else "metrics=..."
            raise SetupError(
                f"{self.name} judges {metric}, and {episode.task} reports only "
                f"{', '.join(episode.metrics)}: give Task({remedy})"
            )
        return episode


def other_task(settings: Settings) -> Task | None:
    """The task that --simgate-env names."""
    envs = settings.envs
    if not envs.names:
        return None
    if len(envs.names) > 1 or envs.switches:
        raise DesignError("only the preflight takes several --simgate-env, or --simgate-env-switch")
    if not settings.policies:
        raise DesignError(
            "the suite's own policies were not made for --simgate-env: "
            "add --simgate-policy NAME=SPEC, with a name of your choice"
        )
    return task_named(envs.names[0], envs.kwargs)


def task_named(name: str, env_kwargs: Mapping[str, Any]) -> Task:
    """`name` is anything that a Task takes, or `module:member` of a Task itself."""
    module, _, member = name.rpartition(":")
    if module not in ("", "robosuite") and member.isidentifier():
        with suppress(SetupError):  # the first episode says so, once for all the workers
            if isinstance(found := import_named(name, "task"), Task):
                return found.apart(**env_kwargs)
    return Task(name, env_kwargs=env_kwargs)


def not_asked(gaps: Iterable[str]) -> str:
    listed = "; ".join(gaps)
    return f" Not asked: {listed}." if listed else ""


def _plain(value: Any) -> object:
    if isinstance(value, Task):
        limits = {"max_ticks": value.declared_max_ticks}
        return {"env": value.env, "env_kwargs": value.env_kwargs, **limits}
    if hasattr(value, "tolist"):
        return value.tolist()
    # By name, since a repr may hold an address or a path.
    return getattr(value, "__qualname__", type(value).__qualname__)
