import json
import shlex
from pathlib import Path

import pytest

from pytest_simgate.cli import main


@pytest.fixture
def saved(tmp_path):
    """Paths for file contents, which are text or else JSON."""

    def save(*sources):
        paths = []
        for index, source in enumerate(sources):
            paths.append(source if isinstance(source, Path) else tmp_path / f"side{index}")
            if not isinstance(source, Path):
                text = source if isinstance(source, str) else json.dumps(source)
                paths[-1].write_bytes(text.encode(errors="surrogateescape"))
        return paths

    return save


@pytest.fixture
def printed(saved, capsys):
    """Run the command on file contents or paths: (exit status, its output or its error)."""

    def run(*sources, options=""):
        capsys.readouterr()
        status = main(["compare", *map(str, saved(*sources)), *shlex.split(options)])
        out, err = capsys.readouterr()
        return status, err if status == 2 else out

    return run


@pytest.fixture
def compare(printed):
    """(exit status, its JSON or its error)."""

    def run(*sources, options=""):
        status, text = printed(*sources, options=f"--json {options}")
        return status, text if status == 2 else json.loads(text)

    return run


@pytest.fixture
def scores(compare):
    """Each side's successes and trials, such as `2/4 3/4`."""

    def run(*sources, options=""):
        status, result = compare(*sources, options=options)
        assert status != 2, result
        sides = result.get("policies") or [result["baseline"], result["candidate"]]
        return " ".join(f"{round(each['rate'] * each['n'], 3):g}/{each['n']}" for each in sides)

    return run


@pytest.fixture
def refusal(compare):
    def run(*sources, options=""):
        status, error = compare(*sources, options=options)
        assert status == 2, error
        return error

    return run
