"""conda_packages.py FOLDER SPEC...: an environment from conda-forge, with no conda and no root."""

import asyncio
import os
import sys

import rattler


async def install(folder: str, *specs: str) -> None:
    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=virtual)
    await rattler.install(records, folder, show_progress=False)


asyncio.run(install(*sys.argv[1:]))
# A thread of rattler's can call into Python as it shuts down, which aborts the process.
os._exit(0)
