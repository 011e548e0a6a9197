"""The wrist screen's arms again, judged by success rate on a policy that has room to lose."""

import pytest_simgate as simgate
from fixtures.so101 import declared as so101
from fixtures.so101.labels import step_labels

success = simgate.wrist_success(
    so101.CUBE_TO_MARK,
    name="twin_success",
    policy=so101.POLICIES[so101.P2],
    policy_name=so101.P2,
    wrist="wrist",
    control="top",
    seeds=range(100, 200),  # not the screen's, whose result may have led here
    burned_seeds=so101.BURNED_SEEDS,
    margin=0.15,
    second_look=so101.rig_like_arm,
    labels=step_labels,
)
