"""floors.py [python]: pyproject.toml's lowest versions as pip constraints, or its lowest Python."""

import re
import sys
from pathlib import Path

import tomli  # Python 3.10 has no tomllib


def floor(requirement: str) -> str:
    found = re.match(r"([\w.-]*)[>=]=([\w.]+)", requirement)
    if not found:
        sys.exit(f"pyproject.toml: {requirement!r} has no floor. Write it as NAME>=VERSION.")
    return "==".join(found.groups())


project = tomli.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
if sys.argv[1:] == ["python"]:
    print(f"python {floor(project['requires-python']).removeprefix('==')}.*")
else:
    extras = [each for name, each in project["optional-dependencies"].items() if name != "dev"]
    for requirements in (project["dependencies"], *extras):
        print(*map(floor, requirements), sep="\n")
