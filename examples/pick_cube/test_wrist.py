import pytest_simgate as simgate

panda = {"robot_uids": "panda_wristcam", "obs_mode": "rgb", "control_mode": "pd_ee_delta_pos"}
pick = simgate.Task("mani_skill.envs:PickCube-v1", env_kwargs=panda)

screen = simgate.wrist_screen(
    pick, policies={"mine": "lab:load"}, wrist="hand_camera", control="base_camera", seeds=range(50)
)
