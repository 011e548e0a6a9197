"""The entry point, which every pytest run loads. The rest loads once an experiment is seen.

Under xdist, workers collect and run while the controller keeps the ledger. A serial run does both.
"""

from types import FunctionType
from typing import Any

import pytest

from pytest_simgate.plugin.options import pytest_addoption

__all__ = ["pytest_addoption"]

CHANNEL = "simgate_channel"
COLLECTOR = "simgate-collector"


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Module, name: str, obj: object) -> None:
    if isinstance(obj, FunctionType) and hasattr(obj, "simgate_roles"):
        from pytest_simgate.plugin.collection import Collector

        plugins = collector.config.pluginmanager
        if not plugins.has_plugin(COLLECTOR):
            plugins.register(Collector(collector.config), COLLECTOR)
        plugins.getplugin(COLLECTOR).notice(collector, name, obj)  # type: ignore[attr-defined]


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput[CHANNEL] = node.gateway.newchannel()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any, ids: list[str]) -> None:
    channel = node.workerinput[CHANNEL]
    try:
        plan = channel.receive(timeout=0)  # a worker sends any plan before it reports its ids
    except (channel.TimeoutError, EOFError):
        return
    from pytest_simgate.plugin.scheduler import admit_worker

    admit_worker(node, plan)
