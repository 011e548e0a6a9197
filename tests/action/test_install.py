import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.action.runner import ACTION


@pytest.fixture
def packages(tmp_path):
    """The site-packages of an environment, own/, that has no pip."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "own"], check=True)
    return next(tmp_path.glob("own/lib/*/site-packages"))


def test_the_plugin_is_installed_from_the_actions_checkout(origin, act, packages, tmp_path):
    ours = sysconfig.get_path("purelib")
    (packages / "hatchling.pth").write_text(ours)
    offline = {"PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_IGNORE_INSTALLED": "1"}
    ran = act(
        origin.push("main"),
        stubs=["gate"],
        python=str(tmp_path / "own/bin/python"),
        variables=offline | {"PYTHONPATH": ours, "PIP_NO_COMPILE": "0"},
    )
    assert ran.is_green and (packages / "pytest_simgate/action/gate.py").is_file()


def test_an_installed_copy_of_the_project_is_refused(origin, act, packages, tmp_path):
    origin.commit("main", {"pyproject.toml": ""})
    record = packages / "robot-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: robot\n")
    for number, is_editable in enumerate([False, True]):
        url = Path(tmp_path, f"work space {number}").as_uri()
        origin_of_it = {"url": url, "dir_info": {"editable": is_editable}}
        (record / "direct_url.json").write_text(json.dumps(origin_of_it))
        ran = act(origin.push("main"), python=str(tmp_path / "own/bin/python"), compare="true")
        assert ("use `pip install -e`" in ran.summary) != is_editable


def test_no_text_is_pasted_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]
