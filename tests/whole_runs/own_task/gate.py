import pytest_simgate as simgate

panda = {"robot_uids": "panda_wristcam", "obs_mode": "rgb", "control_mode": "pd_ee_delta_pos"}
pick = simgate.Task("my_task:MyPick-v0", env_kwargs=panda)

merge = simgate.renderer_gate(
    pick, policy="lab:load", seeds=range(5000, 5060), margins={"success": 0.3}
)
