"""One monitored episode, live or as the counterfactual of a shadow episode."""

from collections.abc import Sequence

from pytest_simgate.rollout.episode import Episode, Feed, Policy, Simulator, run_episode
from pytest_simgate.rollout.monitor.audit import shared_ticks
from pytest_simgate.rollout.monitor.supervision import Supervision
from pytest_simgate.rollout.observation import Array
from pytest_simgate.rollout.replay import PrefixReplay, Trace, replayable


def run_monitored(
    simulator: Simulator,
    policy: Policy,
    seed: int,
    supervision: Supervision,
    *,
    max_ticks: int | None = None,
    feeds: Sequence[Feed] = (),
    shadow: Trace | None = None,
) -> tuple[Episode, dict[str, Array]]:
    """The episode and its whole trace. `shadow` is a trace to replay up to its first refusal."""
    if shadow is not None:
        policy = PrefixReplay(policy, shadow, shared_ticks(shadow))
    episode = run_episode(
        simulator, policy, seed, max_ticks=max_ticks, feeds=feeds, supervisor=supervision
    )
    return episode, replayable(episode) | supervision.trace
