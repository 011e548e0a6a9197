"""CPU time of `env.step` with both cameras at 224 px, against Squint's on the same task."""

import os
from collections import defaultdict
from pathlib import Path
from statistics import median

import pytest

pytest.importorskip("gymnasium")

from fixtures.so101_tasks.squint import squint_subject
from fixtures.so101_tasks.subjects import twin_subject
from fixtures.so101_tasks.tasks import TASKS
from pytest_simgate.protocols.preflight.cost import step_ms

CHECKOUT = os.environ.get("SIMGATE_SQUINT_DIR")


@pytest.mark.skipif(not CHECKOUT, reason="point SIMGATE_SQUINT_DIR at a checkout of Squint")
def test_two_camera_step(publish):
    task = TASKS["LiftCube"]
    subjects = {"ours": twin_subject(task), "squint": squint_subject(Path(CHECKOUT), task)}
    # Without Squint's overlay, which would slow it further.
    simulators = {name: subject.task.build() for name, subject in subjects.items()}
    times_ms = defaultdict(list)
    for seed in range(5):
        for name, simulator in simulators.items():
            times_ms[name].append(step_ms(simulator, seed))
            assert [frame.shape for frame in simulator.observe().images.values()] == [
                (224, 224, 3)
            ] * 2
    ours_ms, squint_ms = median(times_ms["ours"]), median(times_ms["squint"])
    publish("two_camera_step", ours=ours_ms, baseline=squint_ms, unit="CPU ms per step")
    assert squint_ms / ours_ms >= 5
