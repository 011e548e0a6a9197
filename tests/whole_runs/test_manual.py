"""Does what each page of the manual says, in a folder that has a stand-in for the reader's lab."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.manual import PAGES, ROOT, blocks_of

GIT = "git -c user.name=Test -c user.email=test@example.invalid"
STRIP = (ROOT / "tests/protocols/strip.py").read_text().replace("TICKS = 100", "TICKS = 20")
ARM = """
import numpy as np
from toy_arm import GOAL_RAD, ToyArm


def make_env():
    return ToyArm()


def load():
    steps_rad = 0.06 * np.arange(1, 5)[:, None]
    return lambda seen: seen.joints_rad + np.clip(GOAL_RAD - seen.joints_rad, -steps_rad, steps_rad)
"""
PUSHER = """
import gymnasium as gym
import mujoco
import numpy as np

XML = '''<mujoco><option timestep="0.01"/>
<worldbody><geom type="plane" size="9 9 1" friction="0.3"/>
<body name="box" pos="0 0 0.05"><freejoint/><geom type="box" size=".2 .2 .05" mass="1"
friction="0.3"/></body></worldbody></mujoco>'''


class Pusher(gym.Env):
    action_space, max_episode_steps = gym.spaces.Box(-20, 20, (1,)), 40

    def __init__(self):
        self.model = mujoco.MjModel.from_xml_string(XML)
        self.data = mujoco.MjData(self.model)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[0] = self.np_random.uniform(-0.1, 0)
        return self.data.qpos[:1].copy(), {}

    def step(self, action):
        self.data.qfrc_applied[0] = action[0]
        mujoco.mj_step(self.model, self.data, 2)
        arrived = bool(self.data.qpos[0] > 0.2)
        return self.data.qpos[:1].copy(), 0.0, arrived, False, {"success": arrived}


def make_env():
    return gym.wrappers.TimeLimit(Pusher(), 40)


def load():
    return lambda seen: np.array([16.0])
"""
LABS = {
    "renderer-gate.md": f"{STRIP}\nmake_env = lambda: gym.wrappers.TimeLimit(Strip(), 20)",
    "command-monitor.md": ARM,
    "preflight.md": ARM,
    "policy-stress.md": PUSHER,
}
# What a page takes for granted by the time of its first command.
A_RUN = "pytest -q --simgate-dir reports/RUN"
EARLIER = {
    "renderer-gate.md": f"""
        git init -q -b main && echo 'reports\n__pycache__' > .gitignore && git add .
        {GIT} commit -qm Base && git tag v1.2 && git update-ref refs/remotes/origin/main HEAD
        git checkout -qb dev && sed -i 's/255, 200/255, 0/' lab.py
        {GIT} commit -qam 'Darken the top camera' && git checkout -q main
    """,
    "reports.md": A_RUN,
    "evidence.md": f"simgate register . && {A_RUN} && rm registration.json",
}
STARTS_FROM_THE_FIRST_EXAMPLE = ("reports.md", "evidence.md", "running.md")


def write_results(folder):
    pairs = [(1, 1)] * 28 + [(0, 1)] * 7 + [(1, 0)] * 2 + [(0, 0)] * 3
    rows = ["policy,seed,success"]
    for side, (file, policy) in enumerate([("old.csv", "act"), ("new.csv", "diffusion")]):
        own = [f"{policy},{seed},{pair[side]}" for seed, pair in enumerate(pairs)]
        (folder / file).write_text("\n".join([rows[0], *own]))
        rows += own
    (folder / "long.csv").write_text("\n".join(rows))


def shell(commands, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", commands],
        cwd=folder,
        env=os.environ | {"PATH": path, "CI": ""},
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    expected = int(commands.endswith("# exits 1"))
    assert done.returncode == expected, f"{commands}\n{done.stdout[-4000:]}"
    return done.stdout


def assert_shown(lines, command, output):
    """Figures from a simulator may differ on another machine, so only their places are checked."""
    for line in lines:
        pattern = re.escape(" ".join(line.split())).replace("…", ".*")
        pattern = (
            re.sub(r"\d+", r"\\d+", pattern)
            if command.startswith("pytest") and "%" in line
            else pattern
        )
        assert re.search(pattern, " ".join(output.split())), f"{line}\n{output[-4000:]}"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(block.is_run_here for block in blocks_of(page))],
    ids=lambda page: page.name,
)
def test_page(page, tmp_path):
    shutil.copy(ROOT / "examples/first/lab.py", tmp_path)
    shutil.copy(ROOT / "tests/protocols/toy_arm.py", tmp_path)
    if page.name in LABS:
        (tmp_path / "lab.py").write_text(LABS[page.name])
    if page.name in STARTS_FROM_THE_FIRST_EXAMPLE:
        shutil.copy(ROOT / "examples/first/test_checkpoints.py", tmp_path)
    if page.name == "compare.md":
        write_results(tmp_path)
    earlier = EARLIER.get(page.name)
    for _, language, text in (block for block in blocks_of(page) if block.is_run_here):
        if named := re.match(r"# (add to )?(\w+\.py)\n", text):
            with (tmp_path / named[2]).open("a" if named[1] else "w") as file:
                file.write(text)
            continue
        if earlier:
            earlier, _ = None, shell(earlier, tmp_path)
        if language == "python":
            (tmp_path / "script.py").write_text(text)
            shell("python script.py", tmp_path)
        elif language == "sh":
            shell(text, tmp_path)
        else:
            for command, *shown in (each.splitlines() for each in re.split(r"(?m)^\$ ", text)[1:]):
                assert_shown(shown, command, shell(command, tmp_path))


def test_the_readme_shows_the_first_example():
    example = (ROOT / "examples/first/test_checkpoints.py").read_text()
    assert f"# test_checkpoints.py\n{example}" in [block.text for block in blocks_of(PAGES[0])]
