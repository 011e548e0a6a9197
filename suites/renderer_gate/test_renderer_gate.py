"""May this change to the twin's rendering merge? Run with --simgate-baseline origin/main."""

import pytest_simgate as simgate
from fixtures.so101 import declared as so101
from fixtures.so101.expert import expert

merge = simgate.renderer_gate(
    so101.CUBE_TO_MARK,
    policy=so101.POLICIES[so101.P2],
    policy_name=so101.P2,
    seeds=range(400),
    burned_seeds=so101.BURNED_SEEDS,
    margins={"success": 0.10, "advance_cm": 1.5},
    bounds=so101.BOUNDS,
    time_ratio=1.5,
    cameras=["wrist", "top"],
    stand_in=so101.STAND_IN,
    expert=expert,
)
