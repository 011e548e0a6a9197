"""Verify a run and pack it into one archive, with its SHA-256 beside it.

verify, report and compare take the archive in place of the folder, and check it against the .sha256
file if that lies beside it. One is refused before anything is written if it has a link or a path
that leads outside its folder, or would unpack to more than 4 GiB or 1,000,000 files.
"""

import argparse
from pathlib import Path

from pytest_simgate.cli.verify import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: RUN.zip")


def run(arguments: argparse.Namespace) -> int:
    from pytest_simgate.results import archive
    from pytest_simgate.results.run_folder import RunFolder
    from pytest_simgate.results.verify import Verification

    folder = RunFolder(arguments.run)
    if problems := Verification(folder).problems:
        show([f"not packed, since {folder.path} does not verify:", *(f"  {p}" for p in problems)])
        return 1
    output = arguments.output or Path(f"{folder.path.resolve()}{archive.SUFFIX}")
    print(f"{archive.pack(folder, output)}  {output}")
    return 0
