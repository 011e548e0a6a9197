"""A task: any simulator, and what counts as success in it."""

import gc
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from pytest_simgate.design.design import Case
from pytest_simgate.errors import DesignError, SetupError
from pytest_simgate.rollout.episode import Episode
from pytest_simgate.rollout.observation import Array, Observation
from pytest_simgate.rollout.policies.needs import Needs, needs_of
from pytest_simgate.rollout.policies.spec import PolicySpec
from pytest_simgate.rollout.replay import Trace
from pytest_simgate.sims import environments
from pytest_simgate.sims.film import film
from pytest_simgate.sims.graphics import graphics_ready
from pytest_simgate.sims.purity import prove_pure
from pytest_simgate.sims.success import as_success


class Task:
    """An environment whose episodes depend on the seed alone, and how each is scored.

    Nothing is built until the first episode. A Task is a Simulator, so `run_episode` takes it. An
    episode ends when the environment terminates or truncates it. It records `return`, `ticks` and
    whether `success` held after any step. A task that never reports success records none, and a
    protocol that needs it stops and says so.

    Args:
        env: `MODULE:ID`, where importing `MODULE` registers `ID` with Gymnasium; `robosuite:Lift`;
            or a function, or its `module:name`. The function returns a Gymnasium environment with
            any wrappers, a robosuite environment or a Simulator.
        env_kwargs: Keywords to build it with. Turn on the cameras that the policy reads.
        name: Its name in the records. The default is the id, or the function's name.
        max_ticks: Ends an episode before the environment's own time limit, or where it has none.
        success: `success(simulator)`, asked after each step. `simulator` has `.env`, and the last
            step's `.reward`, `.terminated`, `.truncated` (also at `max_ticks`) and `.info`.
            Anything but one true or false, 1 or 0 is an error. The default is `success` or
            `is_success` in `info`, or robosuite's own check.
        metrics: `metrics(episode, simulator)` gives a dict of further numbers, once the episode is
            over.
        start: `start(env, seed)`, in place of `env.reset(seed=seed)`. It returns `(observation,
            info)`.
        adapt: `adapt(task, needs)` gives the task at the `needs.rate_hz` and `needs.frame_px` that
            its policies were trained on, as in `task.apart(control_freq=needs.rate_hz)`. Either is
            None where no policy says.

    Raises:
        SetupError: At the first episode, if a seed does not repeat or seeds do not differ.
    """

    def __init__(
        self,
        env: str | Callable[..., Any],
        *,
        env_kwargs: Mapping[str, Any] | None = None,
        name: str | None = None,
        max_ticks: int | None = None,
        success: Callable[[Any], object] | None = None,
        metrics: Callable[[Episode, Any], Mapping[str, Any]] | None = None,
        start: Callable[[Any, int], Any] | None = None,
        adapt: "Callable[[Task, Needs], Task] | None" = None,
    ) -> None:
        if not (isinstance(env, str) or callable(env)):
            raise DesignError(
                f"a Task builds its environment in each worker, so it cannot take a "
                f"{type(env).__name__}: give 'MODULE:ID', or a function that builds it"
            )
        if max_ticks is not None and not (isinstance(max_ticks, int) and max_ticks > 0):
            raise DesignError(f"max_ticks must be a positive whole number, not {max_ticks!r}")
        self.env, self.env_kwargs = env, dict(env_kwargs or {})
        self.name = name or _name_of(env)
        self.declared_max_ticks, self._start = max_ticks, start
        self.success_rule, self._metrics = success, metrics
        self._adapt, self._adapted = adapt, dict[Needs, Task]()

    def __repr__(self) -> str:
        return f"<Task {self.name}>"

    @property
    def scorers(self) -> list[Callable[..., Any]]:
        return [each for each in (self.success_rule, self._metrics) if each]

    def build(self, **env_kwargs: Any) -> Any:
        """A new Simulator, with further keywords and no check of its seeding."""
        with graphics_ready():
            make = environments.find(self.env) if isinstance(self.env, str) else self.env
            built = make(**(self.env_kwargs | env_kwargs))
            if hasattr(built, "observe") and hasattr(built, "state"):
                return _Started(built, self._start) if self._start else built
            if not (hasattr(built, "action_space") or hasattr(built, "action_spec")):
                raise SetupError(
                    f"{self.name} gave a {type(built).__name__}, which is neither a Gymnasium "
                    "environment nor a Simulator with reset, observe, step and state"
                )
            from pytest_simgate.sims.gymnasium.simulator import GymSimulator

            return GymSimulator(built, self._start)

    @cached_property
    def simulator(self) -> Any:
        """This process's one Simulator."""
        simulator = self.build()
        _spare_the_collector()
        engine = getattr(simulator, "engine", None)
        prove_pure(self.name, simulator, self.build if engine and not engine.is_seeded else None)
        return simulator

    def apart(self, **env_kwargs: Any) -> "Task":
        """The same task with a simulator of its own, built with any further keywords."""
        other = copy(self)
        other.env_kwargs = self.env_kwargs | env_kwargs
        other._adapted = {}
        vars(other).pop("simulator", None)
        return other

    def suited_to(self, specs: Iterable[PolicySpec]) -> "Task":
        """The one version of this task that all these policies run on."""
        if not self._adapt or (needs := needs_of(specs)) == Needs():
            return self
        if needs not in self._adapted:
            self._adapted[needs] = adapted = self._adapt(self, needs)
            adapted._adapt = self._adapt if adapted is self else None
        return self._adapted[needs]

    @property
    def max_ticks(self) -> int:
        if ticks := self.declared_max_ticks or getattr(self.simulator, "max_ticks", None):
            return ticks
        raise SetupError(f"{self.name} declares no time limit: give Task(max_ticks=...)")

    def reset(self, seed: int) -> None:
        self.simulator.reset(seed)
        self._ticks = 0
        self._success: bool | None = None
        self._return: float | None = None

    def observe(self) -> Observation:
        return self.simulator.observe()

    @property
    def observe_at(self) -> Callable[[Array], Observation]:
        """Present only if the simulator has it."""
        return self.simulator.observe_at

    @property
    def control_hz(self) -> float:
        return self.simulator.control_hz

    def picture(self) -> Array | None:
        return self.simulator.picture() if hasattr(self.simulator, "picture") else None

    def step(self, action: Array) -> bool:
        simulator = self.simulator
        over = simulator.step(action)
        self._ticks += 1
        if self._ticks == self.declared_max_ticks and hasattr(simulator, "truncated"):
            simulator.truncated = True
        if (success := self.success_in(simulator)) is not None:
            self._success = self._success or success
        if (reward := getattr(simulator, "reward", None)) is not None:
            self._return = (self._return or 0.0) + float(reward)
        return over

    def success_in(self, simulator: Any) -> bool | None:
        """After a step, by this task's own rule if it has one. None where nothing says."""
        if self.success_rule:
            return as_success(self.success_rule(simulator), f"the success rule of {self.name}")
        success = getattr(simulator, "success", None)
        return None if success is None else as_success(success, f"{self.name}'s `success`")

    def state(self) -> Array:
        return self.simulator.state()

    def metrics(self, episode: Episode) -> dict[str, Any]:
        """Of the episode that has just ended. What the simulator does not report is left out."""
        success = self._success
        if success is None and not hasattr(type(self.simulator), "success"):
            fact = self.observe().facts.get("success")
            success = None if fact is None else as_success(fact, 'facts["success"]')
        reported = {"success": success, "return": self._return, "ticks": len(episode.actions)}
        found = {name: value for name, value in reported.items() if value is not None}
        return found | dict(self._metrics(episode, self.simulator) if self._metrics else {})

    def measured(self, episode: Episode) -> Episode:
        return replace(episode, metrics=self.metrics(episode), task=self.name)

    def film(self, case: Case, trace: Trace) -> Iterator[Array]:
        """For an experiment's `film=`."""
        return film(self, case.seed, trace)


class _Started:
    """A Simulator whose episodes begin as a task's `start` leaves it."""

    def __init__(self, simulator: Any, start: Callable[[Any, int], Any]) -> None:
        vars(self).update(_simulator=simulator, _start=start)

    def reset(self, seed: int) -> None:
        self._start(self._simulator, seed)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._simulator, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._simulator, name, value)


@cache
def _spare_the_collector() -> None:
    """A rebuilt scene ends in a full collection, which would walk every imported module again."""
    gc.freeze()


def _name_of(env: str | Callable[..., Any]) -> str:
    name = env.rpartition(":")[2] if isinstance(env, str) else getattr(env, "__name__", "")
    return re.sub(r"[^\w.-]", "-", name) if name[:1].isalnum() else "task"
