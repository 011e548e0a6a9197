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
        help="Fail unless every experiment that was collected, or registered with one that was, is "
        "judged whole. A skipped suite, other seeds or one case then fail too. The default where "
        "CI is set.",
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
        help="The encoder that scores fakeness: a model's name or folder, or module:callable from "
        "a batch of uint8 frames to a row each.",
    )
    add(
        "--simgate-env",
        metavar="MODULE:ID",
        action="append",
        default=[],
        help="Run the wrist screen, the renderer gate or the preflight on this task instead. The "
        "first two also need --simgate-policy. ID may name a Task or a Subject in MODULE. The "
        "preflight takes several.",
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
        help="Record why the run may go on past one gate that paused it. GATE is as the pause "
        "prints it; a bare function name serves the first such gate to pause.",
    )
    add(
        "--simgate-policy",
        metavar="NAME=SPEC",
        action="append",
        default=[],
        help="Your policy in place of the suite's NAME: module:callable, lerobot:PATH or a URL.",
    )
    add(
        "--simgate-reference",
        metavar="PATH",
        help="Your own real footage, in place of the suite's stand-in.",
    )
