"""Does the fakeness of the twin's wrist camera change what its policies do?"""

import pytest_simgate as simgate
from fixtures.so101 import declared as so101
from fixtures.so101.expert import expert

screen = simgate.wrist_screen(
    so101.CUBE_TO_MARK,
    policies=so101.POLICIES,
    wrist="wrist",
    control="top",
    seeds=range(100),
    burned_seeds=so101.BURNED_SEEDS,
    metric="progress_cm",
    margin=1.5,  # about a tenth of the way from the cube to the goal
    control_metrics=["engaged", "abs_progress_cm"],
    sanity={so101.P1: ("engaged", 0.4, 1.0), so101.P2: ("success", 0.1, 0.9)},
    still_tolerance=0.01,
    arm_mask=True,
    second_look=so101.rig_like_arm,
    stand_in=so101.STAND_IN,
    expert=expert,
    limits=[
        "The large dose is measured only toward less honesty; a gain is an extrapolation.",
        "P2 speaks for a class of policy, those fine-tuned on renders, not for yours.",
    ],
)
