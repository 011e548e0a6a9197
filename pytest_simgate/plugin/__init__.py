"""The entry point, which every pytest run loads. The rest loads once an experiment is seen.

Under xdist, workers collect and run while the controller keeps the ledger. A serial run does both.
"""

from collections.abc import Generator
from types import FunctionType
from typing import Any

import pytest

from pytest_simgate.plugin.options import pytest_addoption

__all__ = ["pytest_addoption"]

CHANNEL = "simgate_channel"
COLLECTOR = "simgate-collector"
CONTROLLER = "simgate-controller"
_REPLACEMENT = "simgate_replacement"


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if not config.option.simgate_baseline or hasattr(config, "workerinput"):
        return None
    from pytest_simgate.plugin.baseline import Comparison, run_from_base
    from pytest_simgate.plugin.settings import usage_errors

    with usage_errors():
        return None if Comparison.current(config) else run_from_base(config)


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(
    collector: pytest.Module, name: str, obj: object
) -> Generator[None, Any, Any]:
    if not (isinstance(obj, FunctionType) and hasattr(obj, "simgate_roles")):
        return (yield)
    from pytest_simgate.plugin.collection import Collector

    plugins = collector.config.pluginmanager
    if not plugins.has_plugin(COLLECTOR):
        plugins.register(Collector(collector.config), COLLECTOR)
    ours: Any = plugins.getplugin(COLLECTOR)
    ours.notice(collector, name, obj)
    items = yield
    ours.remember(items or [])  # before -k, --lf or a node id can drop any
    return items


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput[CHANNEL] = node.gateway.newchannel()
    node.workerinput[_REPLACEMENT] = node.config.pluginmanager.has_plugin(CONTROLLER)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if getattr(config, "workerinput", {}).get(_REPLACEMENT):
        config.option.clean_alluredir = False  # or it would wipe the results so far


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any, ids: list[str]) -> None:
    channel = node.workerinput[CHANNEL]
    try:
        plan = channel.receive(timeout=0)  # a worker sends any plan before it reports its ids
    except (channel.TimeoutError, EOFError):
        return
    from pytest_simgate.plugin.scheduler import admit_worker

    admit_worker(node, plan)
