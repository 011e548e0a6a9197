"""Commands that run as they are pasted, into a shell like the one that this process came from."""

import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from pytest_simgate.design.design import Case, Design
from pytest_simgate.results.summary import Rerun

_MODULES = {"pytest": "pytest", "simgate": "pytest_simgate.cli"}


def command(program: str, *arguments: str) -> str:
    return shlex.join([*_start_of(program, Path.cwd()), *arguments])


@cache
def _start_of(program: str, here: Path) -> list[str]:
    """`make` runs from an environment that the user's shell has not activated."""
    python = Path(sys.executable)
    script = python.with_name(program)
    if not script.exists():
        return [str(python), "-m", _MODULES[program]]
    if (found := shutil.which(program)) and script.samefile(found):
        return [program]
    return [str(script.relative_to(here) if script.parent.parent.parent == here else script)]


def suite_file(rerun: Rerun, experiment: str) -> Path:
    return Path(rerun.case_ids[experiment].partition("::")[0])


def typed_run(folder: Path, rerun: Rerun) -> str:
    """Relative where it can be, so that the command also works in another clone."""
    is_at_start = all(suite_file(rerun, name).exists() for name in rerun.case_ids)
    folder, here = folder.resolve(), Path.cwd()
    if not (is_at_start and folder.is_relative_to(here)):
        return str(folder)
    relative = str(folder.relative_to(here))
    return f"./{relative}" if relative.startswith("-") else relative


def rerun_command(case: Case, rerun: Rerun, designs: Mapping[str, Design], run: str = "") -> str:
    """With `run`, the episode is set beside its record in that run folder."""
    leader = designs[case.experiment].follows.get(case.arm)
    cases = [case._replace(arm=leader), case] if leader else [case]
    ids = [f"{rerun.case_ids[case.experiment]}{_as_id(each.label)}]" for each in cases]
    return command("pytest", *ids, *rerun.arguments, *[f"--simgate-recorded={run}"] * bool(run))


def replay_command(cases: Sequence[Case], run: str) -> str:
    alone = ["--alone"] * (len(cases) == 1)
    return command("simgate", "replay", run, *map(str, cases), *alone, "--mp4")


def _as_id(label: str) -> str:
    """pytest escapes what is not ASCII."""
    return label.encode("unicode_escape").decode()
