"""The real gate on real commits. renderer_changes.py runs the whole table."""

import runpy
from pathlib import Path

import pytest

TABLE = runpy.run_path(str(Path(__file__).with_name("renderer_changes.py")))


@pytest.mark.parametrize("name", TABLE["CHANGES"])
def test_each_planted_change_still_applies(name):
    for file, text in TABLE["edited"](TABLE["ROOT"], TABLE["CHANGES"][name][1]):
        assert text != (TABLE["ROOT"] / file).read_text()
        compile(text, file, "exec")
