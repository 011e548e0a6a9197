"""The command-line options."""

import os

import pytest


def _by_default() -> bool | None:
    return os.environ.get("CI", "").lower() not in ("", "0", "false") or None


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("simgate", "paired simulation experiments").addoption
    add(
        "--simgate-dir",
        metavar="DIR",
        help="The run folder (default: a new one under reports/). Never overwrites a run.",
    )
    add(
        "--simgate-seeds",
        metavar="0-9",
        help="Run other seeds. The run is marked exploratory and issues no verdict.",
    )
    add(
        "--simgate-require-gates",
        action="store_true",
        default=_by_default(),
        help="Fail unless every collected experiment is judged whole (default where CI is set).",
    )
    add(
        "--simgate-no-require-gates",
        action="store_false",
        dest="simgate_require_gates",
        default=_by_default(),
        help="Let a run that leaves gates out exit 0. It says what was not judged.",
    )
    add(
        "--simgate-resume",
        action="store_true",
        help="Finish the run in --simgate-dir: run what is missing, errored or not provably fresh.",
    )
    add(
        "--simgate-recorded",
        metavar="DIR",
        help="Print each case that is run again beside its record in this run folder.",
    )
    add(
        "--simgate-baseline",
        metavar="REF_OR_DIR",
        help="A git ref or a run folder to compare with. The suite that runs is the base's.",
    )
    add(
        "--simgate-encoder",
        metavar="NAME",
        help="The encoder that scores honesty: a model's name or folder, or module:callable.",
    )
    add(
        "--simgate-env",
        metavar="MODULE:ID",
        action="append",
        default=[],
        help="Run the wrist screen, the renderer gate or the preflight on this task instead.",
    )
    add("--simgate-env-kwargs", metavar="JSON", help="Arguments to build each --simgate-env with.")
    add(
        "--simgate-env-switch",
        metavar="NAME=JSON",
        action="append",
        default=[],
        help="For the preflight: further arguments, which must change what the task gives.",
    )
    add(
        "--simgate-reason",
        metavar="GATE=TEXT",
        action="append",
        default=[],
        help="Record why the run may go on past a gate that paused it.",
    )
    add(
        "--simgate-policy",
        metavar="NAME=SPEC",
        action="append",
        default=[],
        help="Put your policy in place of the suite's policy NAME: module:callable or a URL.",
    )
    add(
        "--simgate-reference",
        metavar="PATH",
        help="Your own real footage, in place of the suite's stand-in.",
    )
