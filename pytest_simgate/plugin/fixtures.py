"""The fixtures. They exist only in a run that has an experiment, since their names are common."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from pytest_simgate.errors import DesignError, SetupError
from pytest_simgate.plugin.attempt import ATTEMPT, Attempt
from pytest_simgate.plugin.baseline import Comparison
from pytest_simgate.plugin.settings import Settings
from pytest_simgate.results.recorder import Leader, Recorder
from pytest_simgate.results.view import Results

RUNNER = "simgate-runner"


def _attempt(request: pytest.FixtureRequest, *kinds: str, remedy: str) -> Attempt:
    attempt = request.node.stash.get(ATTEMPT, None)
    if attempt is None and request.config.option.setuponly:
        pytest.skip("nothing is recorded under --setup-only")
    if attempt is None or attempt.step.kind not in kinds:
        raise DesignError(f"{request.node.name} cannot use `{request.fixturename}`: {remedy}")
    return attempt


@pytest.fixture
def record(request: pytest.FixtureRequest) -> Recorder:
    """Record this case's metrics with record(name=value), and its trace with record.trace."""
    return _attempt(request, "case", remedy="decorate it with @experiment.episodes").new_recorder()


@pytest.fixture
def leader(request: pytest.FixtureRequest) -> Leader | None:
    """The metrics and trace of the case that this one follows, or None if it follows none."""
    return _attempt(request, "case", remedy="decorate it with @experiment.episodes").leader()


@pytest.fixture
def results(request: pytest.FixtureRequest) -> Results:
    """The records that this gate or verdict may read."""
    remedy = "decorate it with @experiment.gate"
    attempt = _attempt(request, "gate", "verdict", "condition", "look", remedy=remedy)
    attempt.results = attempt.new_results()
    return attempt.results


@pytest.fixture(scope="session")
def simgate_settings(pytestconfig: pytest.Config) -> Settings:
    """The parsed --simgate-* options."""
    return Settings.of(pytestconfig)


@pytest.fixture(scope="session")
def simgate_reference(simgate_settings: Settings) -> Path | None:
    """The footage given with --simgate-reference."""
    return simgate_settings.reference


@pytest.fixture(scope="session")
def simgate_comparison(simgate_settings: Settings) -> Comparison:
    """The base's commit and the roots of both trees, given --simgate-baseline."""
    if not simgate_settings.comparison:
        raise SetupError("there is nothing to compare with: add --simgate-baseline origin/main")
    return simgate_settings.comparison


@pytest.fixture(scope="session")
def user_policy(simgate_settings: Settings) -> Iterator[Callable[[str], Any]]:
    """user_policy(name): what --simgate-policy put in place of `name`, or None. Loaded once."""
    with ExitStack() as opened:

        @cache
        def load(name: str) -> Any:
            if name not in simgate_settings.policies:
                return None
            from pytest_simgate.rollout.policies.load import load_policy

            policy = load_policy(simgate_settings.policies[name])
            opened.callback(policy.close)
            return policy

        yield load
