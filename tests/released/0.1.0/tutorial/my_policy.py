import dataclasses

import numpy as np

from fixtures.so101.policy import trained_policy


def load():
    network = trained_policy("P2_sim_adapted")  # load your checkpoint here

    def act(observation):
        in_radians = dataclasses.replace(observation, joints_rad=np.radians(observation.state))
        return np.degrees(network(in_radians))  # 10 ticks × 6 absolute joint targets

    return act
