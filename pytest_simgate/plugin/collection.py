"""Turns declared experiments into pytest items, and the selected items into a plan."""

import inspect
import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from pytest_simgate.design import registration
from pytest_simgate.design.design import Case, Design, stage_ancestry
from pytest_simgate.design.experiment import ROLES_ATTRIBUTE, Experiment, Role
from pytest_simgate.errors import DesignError, SimgateError
from pytest_simgate.plugin import control_items, fixtures
from pytest_simgate.plugin.givens import Givens
from pytest_simgate.plugin.inputs import known_inputs
from pytest_simgate.plugin.left_out import gates_left_out
from pytest_simgate.plugin.plan import CONDITION_PHASE, Plan, Step, case_phase, judging_phase
from pytest_simgate.plugin.runner import Runner
from pytest_simgate.plugin.settings import Settings, is_stochastic, usage_errors
from pytest_simgate.plugin.side_run import is_side_run
from pytest_simgate.results.summary import Rerun

_ROLE_PARAMETER = "simgate_role"  # tells apart the items of a gate that several stages share
Planned = dict[pytest.Function, Step]


class Collector:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._experiments: dict[str, Experiment] = {}
        self._designs: dict[str, Design] = {}
        self._parents: dict[Role, pytest.Module] = {}
        self._collected: dict[pytest.Function, Role] = {}
        self._opened_classes: set[object] = set()
        self._case_ids: dict[str, str] = {}
        config.pluginmanager.register(fixtures, "simgate-fixtures")

    @cached_property
    def _settings(self) -> Settings:
        return Settings.of(self._config)

    def notice(self, parent: pytest.Module, name: str, function: Callable[..., Any]) -> None:
        with self._collection_errors():
            if not parent.istestfunction(function, name):
                raise DesignError(f"pytest would never run {name}: name it test_{name}")
            self._opened_classes.add(parent.obj)
            for role in getattr(function, ROLES_ATTRIBUTE):
                self._parents[role] = parent
                self._adopt(role.stage.experiment)

    def _adopt(self, experiment: Experiment) -> None:
        if self._experiments.get(experiment.name) is experiment:
            return
        if experiment.name in self._experiments:
            raise DesignError(f"two experiments are named {experiment.name}: rename one")
        self._designs[experiment.name] = self._settings.design(experiment)
        self._experiments[experiment.name] = experiment
        for stage in experiment.stages:
            for parent in experiment.parents(stage):
                self._adopt(parent.experiment)
        for read in experiment.reads:
            self._adopt(read)

    @contextmanager
    def _collection_errors(self) -> Iterator[None]:
        try:
            yield
        except SimgateError as error:
            raise pytest.Collector.CollectError(f"simgate: {error}") from None

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        roles: list[Role] = getattr(metafunc.function, ROLES_ATTRIBUTE, [])[::-1]
        shared = len(roles) > 1
        if roles and roles[0].kind == "case":
            if not {"case", "record"} <= set(metafunc.fixturenames):
                raise pytest.Collector.CollectError(
                    f"simgate: {metafunc.function.__name__} must take `case` and `record`"
                )
            cases: list[Case] = []
            for role in roles:
                design = self._designs[role.stage.experiment.name]
                cases += [case for stage in design.stages for case in design.cases(stage)]
                prefix = f"{design.name}-" if shared else ""
                self._case_ids[design.name] = f"{self._typed_id(metafunc.definition)}[{prefix}"
            ids = [f"{case.experiment}-{case.label}" if shared else case.label for case in cases]
            metafunc.parametrize("case", cases, ids=ids)
        elif shared:
            metafunc.fixturenames.append(_ROLE_PARAMETER)
            ids = [role.stage.key.removesuffix("/main").replace("/", "-") for role in roles]
            metafunc.parametrize(_ROLE_PARAMETER, roles, ids=ids)

    def _typed_id(self, node: pytest.Item) -> str:
        return f"{self._typed_path(node.path)}::{node.nodeid.partition('::')[2]}"

    def _typed_path(self, path: Path) -> str:
        """As the user would type it. A comparison runs from a temporary copy of their files."""
        if comparison := self._settings.comparison:
            path = Path(comparison.candidate_root, path.relative_to(comparison.base_root))
        return os.path.relpath(path, self._config.invocation_params.dir)

    def remember(self, items: list[pytest.Function]) -> None:
        for item in items:
            roles = getattr(item.obj, ROLES_ATTRIBUTE)
            parameters: dict[str, Any] = item.callspec.params if hasattr(item, "callspec") else {}
            if roles[0].kind == "case":
                experiment = parameters["case"].experiment
                roles = [role for role in roles if role.stage.experiment.name == experiment]
            self._collected[item] = role = parameters.get(_ROLE_PARAMETER, roles[0])
            if role.kind != "case":
                role.givens.append(Givens(item))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Fix the order here, after every plugin that shuffles or deselects has had its turn."""
        option = self._config.option
        if session.testsfailed and not option.continue_on_collection_errors:
            if hasattr(self._config, "workerinput"):
                session.items.clear()  # xdist would go on, and a broken file may hold gates
            return
        with usage_errors():
            self._settings.check(self._experiments.values())
            checked = registration.check_suites(self._experiments.values())
            planned = self._planned(session.items)
            deselected = self._deselected_gates(planned, checked.absent_gates)
            session.items[:] = [*(item for item in session.items if item not in planned), *planned]
            if option.collectonly or option.setuponly or option.setupplan:
                return
            selected = {step.experiment for step in planned.values()}
            self._settings.require_baseline([self._experiments[name] for name in sorted(selected)])
            if self._settings.comparison:
                self._require_all_to_compare(planned)
            if planned or option.simgate_require_gates:
                plan = self._plan(planned, deselected, checked)
                runner = Runner(session, plan, planned, self._experiments)
                self._config.pluginmanager.register(runner, fixtures.RUNNER)

    def _require_all_to_compare(self, planned: Planned) -> None:
        """The run is in the base's tree, so any other experiment would judge the base's code."""
        comparing = {name for name, design in self._designs.items() if design.baseline_arms} | {
            step.experiment
            for item, step in planned.items()
            if "simgate_comparison" in item.fixturenames
        }
        with_cases = {step.experiment for step in planned.values() if step.case}
        read_by_them = {
            older.partition("/")[0]
            for key, ancestors in stage_ancestry(self._designs).items()
            if key.partition("/")[0] in comparing
            for older in ancestors
        }
        if strays := sorted(with_cases - comparing - read_by_them):
            raise DesignError(
                f"{strays[0]} does not compare with a base, so under --simgate-baseline it would "
                "judge the base's code and not yours: give it a file and a run of its own"
            )

    def _planned(self, items: list[pytest.Item]) -> Planned:
        """Each selected item's step, with the items that steer the run added, in running order."""
        rank = {key: index for index, key in enumerate(stage_ancestry(self._designs))}
        seed_order = {
            (name, tier): {seed: index for index, seed in enumerate(design.seed_order(tier))}
            for name, design in self._designs.items()
            for tier in design.tiers
        }
        looks = {name: design.looks for name, design in self._designs.items()}
        selected = set(items)
        planned: Planned = {}
        for item, role in self._collected.items():
            if item in selected and role.kind == "case":
                case: Case = item.callspec.params["case"]  # type: ignore[assignment]
                stage = self._designs[case.experiment].stage_of(case.arm, case.tier)
                place = seed_order[case.experiment, case.tier][case.seed]
                look = bisect_right(looks[case.experiment], place)
                planned[item] = Step(item.nodeid, "case", stage.key, case_phase(look), case)
            elif item in selected:
                planned[item] = self._judging_step(item.nodeid, role)
        cases = Counter(step.case for step in planned.values() if step.case)
        if repeated := [case for case, count in cases.items() if count > 1]:
            raise DesignError(
                f"{repeated[0]} was collected twice, and a case is one episode: "
                "turn the extra parameter into arms or tiers, and import the test only once"
            )
        for experiment in self._experiments.values():
            planned |= self._control_items(experiment, planned)

        def position(item: pytest.Function) -> tuple[int, ...]:
            step = planned[item]
            if not (case := step.case):
                return rank[step.stage], step.phase
            # A tier at a time keeps one policy loaded; leaders go first so followers rarely wait.
            design = self._designs[case.experiment]
            return (
                rank[step.stage],
                step.phase,
                design.tiers.index(case.tier),
                case.arm in design.follows,
                seed_order[design.name, case.tier][case.seed],
            )

        return {item: planned[item] for item in sorted(planned, key=position)}

    def _judging_step(self, nodeid: str, role: Role) -> Step:
        last_look = len(self._designs[role.stage.experiment.name].looks) - 1
        phase = judging_phase(last_look) + (role.kind == "verdict")
        name, description = role.function.__name__, inspect.getdoc(role.function) or ""
        return Step(nodeid, role.kind, role.stage.key, phase, name=name, description=description)

    def _control_items(self, experiment: Experiment, planned: Planned) -> Planned:
        """Conditions and looks. Cases picked out without any gate need neither: they just run."""
        design = self._designs[experiment.name]
        own = {item: step for item, step in planned.items() if step.experiment == design.name}
        if len(own) < design.case_count and all(step.case for step in own.values()):
            return {}
        parent = next(iter(own)).parent
        added: Planned = {}
        for stage in experiment.stages:
            if stage.when:
                item = control_items.condition(parent, stage)
                added[item] = Step(item.nodeid, "condition", stage.key, CONDITION_PHASE)
        gates = [item for item, step in own.items() if step.kind == "gate"]
        for look, seed_count in enumerate(design.looks[:-1] if gates else []):
            item = control_items.look(parent, design, seed_count, gates)
            key = experiment.final_stage.key
            added[item] = Step(item.nodeid, "look", key, judging_phase(look), None, seed_count)
        return added

    def _deselected_gates(self, planned: Planned, registered: list[str]) -> list[Step]:
        """The declared gates that will not run, whether or not pytest ever made items of them."""
        gates = {item: role for item, role in self._collected.items() if role.kind == "gate"}
        ids = {item.nodeid: role for item, role in gates.items() if item not in planned}
        collected_modules = {role.function.__module__ for role in self._parents}
        with_items = set(gates.values())
        for role in (role for each in self._experiments.values() for role in each.roles):
            function = role.function
            at_top_level = function.__qualname__ == function.__name__
            hidden = role not in self._parents and function.__module__ in collected_modules
            if hidden and at_top_level:
                raise DesignError(f"two functions are named {function.__name__}: rename one")
            if role.kind == "gate" and role not in with_items:
                parent = self._parents.get(role)
                owner = parent.nodeid if parent else function.__module__
                ids[f"{owner}::{function.__name__}[{role.stage.key}]"] = role
        steps = [self._judging_step(nodeid, role) for nodeid, role in ids.items()]

        unseen = {}
        for file, name, stage in gates_left_out(
            self._config, list(self._experiments.values()), self._opened_classes
        ):
            unseen[stage.key, name] = Path(os.path.relpath(file, self._config.rootpath)).as_posix()
        for key, _, name in (each.partition("::") for each in registered):
            unseen.setdefault((key, name), registration.FILE_NAME)
        known = {(step.stage, step.name) for step in steps}
        return steps + [
            Step(f"{file}::{name}", "gate", key, 0, name=name)
            for (key, name), file in unseen.items()
            if (key, name.rpartition("::")[2]) not in known
            and key.partition("/")[0] in self._designs
        ]

    def _plan(
        self, planned: Planned, deselected: list[Step], checked: registration.Checked
    ) -> Plan:
        settings = self._settings
        absent = {gate.partition("/")[0] for gate in checked.absent_gates} - self._designs.keys()
        return Plan(
            self._designs,
            list(planned.values()),
            deselected,
            absent_experiments=sorted(absent),
            reasons=settings.reasons,
            inputs=known_inputs(self._config),
            exploratory=settings.seeds is not None,
            repeatable=not any(map(is_stochastic, settings.specs(self._experiments.values()))),
            rerun=Rerun(self._case_ids, settings.arguments, self._typed_path(settings.root)),
            registrations=checked.registrations,
            provenance=settings.provenance(self._experiments.values()),
            side_run=is_side_run(self._config),
        )
