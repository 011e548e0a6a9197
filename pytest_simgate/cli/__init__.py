"""The `simgate` command. Each module here is a subcommand with `add_arguments` and `run`."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from pytest_simgate.errors import SimgateError

USAGE_ERROR = 2


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="simgate")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            command = importlib.import_module(f"{__name__}.{module.name}")
            summary = (command.__doc__ or "").partition("\n")[0]
            subparser = commands.add_parser(module.name, help=summary, description=command.__doc__)
            command.add_arguments(subparser)
            subparser.set_defaults(command=command.run)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.command(arguments))
    except (SimgateError, OSError) as error:
        print(f"simgate: {error}", file=sys.stderr)
        return USAGE_ERROR
