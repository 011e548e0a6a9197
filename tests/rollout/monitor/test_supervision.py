from math import cos, isfinite, sin

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_simgate.rollout.monitor import audit
from pytest_simgate.rollout.monitor.faults import CommandSpike, StateBias
from pytest_simgate.rollout.monitor.run import run_monitored
from pytest_simgate.rollout.monitor.supervision import Phase, Recovery, Supervision
from pytest_simgate.rollout.observation import Observation
from pytest_simgate.rollout.policies.load import load_policy

SPIKE = CommandSpike(tick=7, size_rad=0.9)
step_rad = st.one_of(*[st.floats(-0.25, 0.3)] * 5, st.floats(-2, 2), st.floats())
chunks = st.lists(st.tuples(step_rad, step_rad), min_size=1, max_size=6)


def sampling_policy(observation):
    """Seeded by the operating system, so no two runs agree."""
    return observation.joints_rad + np.random.default_rng().uniform(-0.02, 0.02, (5, 2))


def allowed(last, target):
    """The limits of conftest.py, written out by hand."""
    a, b = target
    return (
        all(isfinite(angle) and -0.5 <= angle <= 1 for angle in target)
        and np.abs(target - last).max() <= 0.3
        and cos(a) + cos(a + b) >= -1e-12
        and sin(a) + sin(a + b) <= 0.9 + 1e-12
    )


@pytest.fixture(scope="session")
def run(arm, monitor):
    def run(mode, *, policy=sampling_policy, simulator=None, shadow=None, **options):
        supervision = Supervision(monitor, mode, **options)
        return run_monitored(
            simulator or arm(), policy, 0, supervision, max_ticks=80, shadow=shadow
        )[1]

    return run


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=250, database=None)
@given(
    st.lists(chunks, min_size=1, max_size=8),
    st.sampled_from(["enforced", "recover"]),
    st.sampled_from([0.05, 0.5, 1.0]),
)
def test_no_commands_get_a_forbidden_one_executed_or_a_fourth_replan(
    run, arm, monitor, steps, mode, gain
):
    asked = []

    def policy(observation):
        asked.append(observation.facts["tick"])
        return observation.joints_rad + np.cumsum(steps[len(asked) % len(steps)], axis=0)

    trace = run(mode, policy=policy, simulator=arm(gain))
    commands = np.vstack([np.zeros(2), trace["actions"]])
    assert all(map(allowed, commands[:-1], commands[1:]))
    refused = audit.refusal_ticks(trace)
    replans = [tick for tick in refused if max(asked) > tick]
    assert len(replans) <= (3 if mode == "recover" else 0)
    assert not audit.execution_faults(trace, monitor)
    assert mode == "enforced" or not audit.recovery_faults(trace)


def test_shadow_logs_and_executes(run, monitor):
    trace = run("shadow", fault=SPIKE)
    assert audit.refusal_ticks(trace)[0] == 7
    assert (trace["actions"] == trace["proposals"]).all()
    assert audit.execution_faults(trace, monitor)[0].startswith("tick 7")


def test_enforced_holds_to_the_end(run):
    trace = run("enforced", fault=SPIKE)
    assert (trace["actions"][7:] == trace["actions"][6]).all()
    assert trace["chunk_ticks"].tolist() == [0, 5]


def test_recover_holds_twelve_ticks_then_asks_again_with_a_fresh_observation(run):
    asked, discarded = [], []

    def policy(observation):
        asked.append(observation.facts["tick"])
        return np.full((10, 2), 0.01 * len(asked))

    policy.discard = lambda: discarded.append(len(asked))
    trace = run("recover", policy=policy, fault=SPIKE)
    assert asked[:3] == [0, 19, 29]
    assert discarded == [1]
    assert trace["actions"][:20, 0].tolist() == [0.01] * 19 + [0.02]


def test_the_fourth_refusal_halts(run):
    trace = run("recover", policy=lambda _: np.ones(2))
    assert audit.refusal_ticks(trace) == [0, 12, 24, 36]
    assert (trace["phases"][37:] == Phase.HALTED).all()


def test_an_arm_that_does_not_settle_halts(run, arm):
    trace = run("recover", simulator=arm(gain=0, creep_rad=0.021), fault=CommandSpike(2, 0.9))
    assert (trace["phases"][14:] == Phase.HALTED).all()
    assert not trace["resume_ticks"].size


@pytest.mark.parametrize(
    ("recovery", "creep_rad", "fault"),
    [
        (Recovery(hold_ticks=11), 0, "did not hold for 12"),
        (Recovery(hold_ticks=13), 0, "did not ask the policy again"),
        (Recovery(max_replans=4), 0, "no halt after 3"),
        (Recovery(max_replans=2), 0, "did not hold"),
        (Recovery(settled_rad_per_tick=1), 0.03, "had not settled"),
    ],
)
def test_the_audit_sees_a_planted_departure(run, arm, recovery, creep_rad, fault):
    trace = run(
        "recover", policy=lambda _: np.ones(2), simulator=arm(0, creep_rad), recovery=recovery
    )
    assert fault in audit.recovery_faults(trace)[0]


@pytest.mark.parametrize("mode", ["enforced", "recover"])
@pytest.mark.parametrize("fault", [None, SPIKE, CommandSpike(0, 0.9), CommandSpike(5, 0.9)])
def test_replay_pairs_a_policy_that_samples(run, mode, fault):
    shadow = run("shadow", fault=fault)
    asked = []

    def live(observation):
        asked.append(observation.facts["tick"])
        return sampling_policy(observation)

    assert not audit.pairing_faults(shadow, run(mode, policy=live, fault=fault, shadow=shadow))
    assert asked[:1] == ([fault.tick + 12] if fault and mode == "recover" else [])
    assert "from tick 0" in audit.pairing_faults(shadow, run(mode, fault=fault))["proposals"]


def test_a_policy_with_memory_goes_live_knowing_the_replayed_prefix(run):
    class Counting:
        def reset(self):
            self.answers = 0

        def __call__(self, observation):
            self.answers += 1
            return np.full((3, 2), 0.01 * self.answers)

    policy = load_policy(Counting)
    live, shadow = (run(mode, policy=policy, fault=SPIKE) for mode in ("recover", "shadow"))
    followed = run("recover", policy=policy, fault=SPIKE, shadow=shadow)
    assert np.array_equal(followed["actions"], live["actions"])
    assert not load_policy(sampling_policy).remembers


def test_a_pair_fails_with_its_reason(run, arm):
    shadow = run("shadow", fault=SPIKE)
    drifted = run("recover", simulator=arm(creep_rad=1e-15), fault=SPIKE, shadow=shadow)
    assert "differ from tick 1" in audit.pairing_faults(shadow, drifted)["states"]
    unspiked = run("recover", shadow=shadow)
    assert "at tick none" in audit.pairing_faults(shadow, unspiked)["first_refusal"]
    cut = shadow | {"states": shadow["states"][:3]}
    assert audit.pairing_faults(shadow, cut) == {"states": "end after 3 of 8 rows"}


def test_state_bias_alternates_on_chunks_two_and_three_of_every_episode():
    bias, observation = StateBias(), Observation(np.zeros(2))
    for seed in range(2):
        bias.reset(seed)
        read = [bias(observation).joints_rad.tolist() for _ in range(4)]
        assert read == [[0, 0], [0.35, -0.35], [-0.35, 0.35], [0, 0]]
    assert not observation.joints_rad.any()
