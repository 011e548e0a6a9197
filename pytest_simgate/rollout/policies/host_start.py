"""Starts the host in any Python, which need not have this package installed."""

import importlib.util
import os
import pickle
import socket
import sys
import traceback
from multiprocessing.connection import Connection
from pathlib import Path


def main() -> None:
    listening = socket.socket(fileno=int(sys.argv[1]))
    listening.set_inheritable(False)
    # This package alone, since the folder that holds it may hold another Python's numpy too.
    package = Path(__file__).parents[2]
    sys.path = [each for each in sys.path if each != str(Path(__file__).parent)]
    try:
        found = importlib.util.spec_from_file_location(package.name, package / "__init__.py")
        assert found and found.loader
        sys.modules[package.name] = importlib.util.module_from_spec(found)
        found.loader.exec_module(sys.modules[package.name])
        from pytest_simgate.rollout.policies.host import Host
    except Exception as error:
        worker = Connection(listening.accept()[0].detach())
        worker.recv_bytes()
        needs = f"it needs Python 3.10 or later, with numpy ({error!r})"
        worker.send_bytes(pickle.dumps(("raised", needs)))
        Path(listening.getsockname()).unlink()
        return
    try:
        Host(listening).serve()
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    os._exit(0)  # whatever threads the policy has left


if __name__ == "__main__":
    main()
