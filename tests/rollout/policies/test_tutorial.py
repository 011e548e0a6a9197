import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from pytest_simgate.rollout.policies.spec import parse_spec


@pytest.fixture
def page(pytestconfig):
    return (pytestconfig.rootpath / "docs" / "your-policy.md").read_text(encoding="utf-8")


def test_the_tutorial_reaches_a_verdict(page, pytestconfig, tmp_path):
    pytest.importorskip("mani_skill")
    (tmp_path / "fixtures").symlink_to(pytestconfig.rootpath / "fixtures")
    shutil.copy(pytestconfig.rootpath / "conftest.py", tmp_path)
    for name, source in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(source, encoding="utf-8")
    command = shlex.split(re.search(r"```sh\n(pytest .*)\n", page)[1])
    subprocess.run([sys.executable, "-m", *command], cwd=tmp_path, check=True)
    (summary,) = tmp_path.glob("reports/[0-9]*/summary.json")
    assert json.loads(summary.read_text())["verdicts"] == {"top_camera": "needs-top"}


def test_every_spec_on_the_page_parses(page):
    specs = re.findall(r"(?:ws://[\w.-]+:\d+|my_policy:load)[^\s`']*", page)
    assert len([parse_spec(spec) for spec in specs]) >= 6
