import pytest_simgate as simgate

reach = simgate.Task("gymnasium:Reacher-v5", success=lambda sim: sim.info["reward_dist"] > -0.02)

no_worse = simgate.policy_gate(
    [reach], baseline="lab:load?checkpoint=old", candidate="lab:load?checkpoint=new"
)
