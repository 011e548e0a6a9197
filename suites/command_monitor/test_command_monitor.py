"""Does a command monitor leave the twin's policy alone, and help when things go wrong?"""

import pytest_simgate as simgate
from fixtures.monitor import CALIBRATION_SEEDS, LIMITS_FILE, starts
from fixtures.so101 import declared as so101

monitor = simgate.command_monitor(
    so101.CUBE_TO_MARK,
    policy=so101.POLICIES[so101.P2],
    policy_name=so101.P2,
    seeds=range(50),
    monitor_limits=LIMITS_FILE,
    calibration_seeds=CALIBRATION_SEEDS,
    spike_rad=0.8,
    bias_rad=0.35,
    spike_starts={"near": starts.NEAR, "far": starts.FAR},
    bias_starts={"placement": starts.GRASPED},
)
monitor.limits.append("The experiments are never pooled. monitor_placement is the primary one.")
