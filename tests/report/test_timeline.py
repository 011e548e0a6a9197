import io
from types import SimpleNamespace

import numpy as np
from PIL import Image

from pytest_simgate.report.timeline import timeline_png
from pytest_simgate.rollout.monitor.supervision import Phase

LIMITS = SimpleNamespace(
    joints=["$a^$"],  # which is no valid mathtext
    lower_rad=[-1],
    upper_rad=[1],
    max_step_rad=[0.1],
    workspace_lower_m=[-2],
    workspace_upper_m=[2],
)


def refused_then_held():
    actions = np.minimum(np.arange(40), 19)[:, None] / 50
    phases = np.repeat([min(Phase), Phase.REFUSED, Phase.HOLDING, Phase.HALTED], [20, 1, 9, 10])
    return {
        "actions": actions,
        "proposals": actions + 0.5 * (phases == Phase.REFUSED)[:, None],
        "measured_rad": actions,
        "phases": phases,
        "refusals": ["joint_rate: a steps +0.5 rad, over 0.1"],
        "resume_ticks": [28],
    }


def test_a_timeline_is_small_and_needs_no_kinematics():
    monitors = [
        SimpleNamespace(limits=LIMITS, kinematics=kinematics)
        for kinematics in (SimpleNamespace(path_m=np.sin), None)
    ]
    pictures = {timeline_png(refused_then_held(), monitor, "A title") for monitor in monitors}
    assert [Image.open(io.BytesIO(each)).size for each in pictures] == [(640, 304)] * 2
    assert max(map(len, pictures)) < 15_000
