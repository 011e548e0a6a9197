import json

import pytest

from pytest_simgate.design import registration
from pytest_simgate.results.provenance import project_files

IN_BOTH = ["a.py", "deep/b.txt", "deep/reports", "link.py"]
ONLY_IN_PROVENANCE = ["a.py~", "deep/registration.json", "notes.rst", "reports/kept.txt"]
IN_NEITHER = [".hidden", "__pycache__/a.pyc", "env/pyvenv.cfg", "notes.md", "run/episodes.jsonl"]


@pytest.fixture
def suite(tmp_path):
    suite = tmp_path / "suite"
    for name in (*IN_BOTH, *ONLY_IN_PROVENANCE, *IN_NEITHER, "../shared/c.txt"):
        (suite / name).parent.mkdir(parents=True, exist_ok=True)
        (suite / name).touch()
    (suite / "link.py").unlink()
    (suite / "link.py").symlink_to(suite / "a.py")
    (suite / "linked").symlink_to(tmp_path / "shared")
    return suite


def test_provenance_follows_a_link_to_a_folder_only_at_the_top(suite):
    found = [path.relative_to(suite).as_posix() for path in project_files(suite)]
    assert found == sorted(IN_BOTH + ONLY_IN_PROVENANCE)
    assert list(project_files(suite / "linked")) == [suite / "linked/c.txt"]
    assert not list(project_files(suite / "run"))


def test_a_registration_follows_links_and_takes_any_folder_as_its_suite(suite):
    (suite / "pyvenv.cfg").touch()
    registration.register(suite, [], None)
    found = list(json.loads((suite / "registration.json").read_text())["files"])
    assert found == [*IN_BOTH, "linked/c.txt", "pyvenv.cfg"]
