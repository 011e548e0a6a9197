"""Installs a package from conda-forge into the cache, with no conda and no root."""

import asyncio
from pathlib import Path

from pytest_simgate.cache import cached_folder
from pytest_simgate.errors import SetupError


def install_package(spec: str, folder_name: str, *, alternative: str) -> Path:
    """Return the cache folder that holds it. `alternative` is what a user can do instead."""
    import rattler

    async def install(folder: Path) -> None:
        virtual = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [spec], virtual_packages=virtual)
        await rattler.install(records, folder, show_progress=False)

    try:
        return cached_folder(folder_name, lambda folder: asyncio.run(install(folder)))
    except Exception as error:  # rattler's errors share no base class
        raise SetupError(
            f"could not install {spec} from conda-forge ({error}): "
            f"check the network, or {alternative}, and run `simgate setup` again"
        ) from error
