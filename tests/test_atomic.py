import subprocess
import sys

import pytest

from pytest_simgate.atomic import PARTIAL_FILES, atomic_write

WRITE_AND_READ = """
import sys
from pathlib import Path
from pytest_simgate.atomic import atomic_write

path, letter = Path(sys.argv[1]), sys.argv[2].encode()
for _ in range(200):
    with atomic_write(path) as file:
        file.write(letter * 100_000)
    found = path.read_bytes()
    assert found == found[:1] * 100_000
"""


def test_processes_that_write_one_path_only_ever_read_a_whole_file(tmp_path):
    command = [sys.executable, "-c", WRITE_AND_READ, tmp_path / "file"]
    writers = [subprocess.Popen([*command, letter]) for letter in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_a_write_that_breaks_off_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomic_write(path) as file:
        file.write(b"new")
        assert len(list(tmp_path.glob(PARTIAL_FILES))) == 1
        raise OSError("the disk is full")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
