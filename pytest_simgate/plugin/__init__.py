"""The entry point, which every pytest run loads. The rest loads once an experiment is seen.

Under xdist, workers collect and run while the controller keeps the ledger. A serial run does both.
"""

import os
from collections.abc import Generator
from types import FunctionType
from typing import Any

import pytest

from pytest_simgate.plugin import arguments
from pytest_simgate.plugin.listening import listener_of
from pytest_simgate.plugin.options import pytest_addoption

__all__ = ["pytest_addoption"]

CHANNEL = "simgate_channel"
COLLECTOR = "simgate-collector"
CONTROLLER = "simgate-controller"
FINDER = "simgate-finder"
SKIPPED_SUITES = "simgate-skipped-suites"
STOCK_OPTIONS = pytest.StashKey[set[str]]()  # those that no conftest added
_REPLACEMENT = "simgate_replacement"

# A protocol is declared as its module is imported, with no fixture to hand it the options.
RUNNING: list[pytest.Config] = []

pytest.register_assert_rewrite("pytest_simgate.protocols")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, Any]:
    if os.environ.get("MUJOCO_GL"):  # then merely importing ManiSkill or MuJoCo opens OpenGL
        from pytest_simgate.sims.vulkan import preload_driver

        preload_driver()
    early_config.stash[STOCK_OPTIONS] = set(vars(early_config.known_args_namespace))
    with listener_of(early_config).listening():
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    with listener_of(collector.config).listening():
        return (yield)


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.skipped and not hasattr(RUNNING[-1], "workerinput"):
        from pytest_simgate.plugin.skipped_suites import SkippedSuites

        SkippedSuites.of(RUNNING[-1]).consider(report)


@pytest.hookimpl(wrapper=True, specname="pytest_cmdline_main")  # before xdist reads -n
def pytest_cmdline_main_first(config: pytest.Config) -> Generator[None, Any, Any]:
    if config.option.simgate_resume and not hasattr(config, "workerinput"):
        arguments.resume_a_death_in_a_worker(config)
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if arguments.join_paths_to_their_options(config):
        given = config.invocation_params
        return pytest.main(list(given.args), given.plugins)
    only_looks = config.pluginmanager.has_plugin(FINDER)
    if not config.option.simgate_baseline or hasattr(config, "workerinput") or only_looks:
        return None
    from pytest_simgate.plugin.baseline import Comparison, run_from_base
    from pytest_simgate.plugin.settings import usage_errors

    with usage_errors():
        return None if Comparison.current(config) else run_from_base(config)


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(
    collector: pytest.Module, name: str, obj: object
) -> Generator[None, Any, Any]:
    if protocols := _protocols_in(obj):
        from pytest_simgate.plugin.protocol_node import protocol_node

        yield
        return [node for each in protocols if (node := protocol_node(collector, each))]
    if isinstance(obj, staticmethod):
        obj = obj.__func__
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


def _protocols_in(obj: Any) -> list[Any]:
    """A name may be bound to one protocol, or to a list or dict of them."""
    members = obj.values() if type(obj) is dict else obj if type(obj) in (list, tuple) else [obj]
    return [each for each in members if getattr(type(each), "is_simgate_protocol", None) is True]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config: pytest.Config, specs: list[Any]) -> None:
    if over_ssh := [spec for spec in specs if spec.ssh and not spec.via]:
        from pytest_simgate.plugin.scheduler import watch_hosts

        watch_hosts(config, over_ssh)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput[CHANNEL] = node.gateway.newchannel()
    node.workerinput[_REPLACEMENT] = node.config.pluginmanager.has_plugin(CONTROLLER)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    RUNNING.append(config)
    config.add_cleanup(lambda: RUNNING.remove(config))
    option = config.option
    if option.simgate_env or option.simgate_env_kwargs or option.simgate_env_switch:
        from pytest_simgate.plugin.settings import Settings, usage_errors

        with usage_errors():  # now, and not as a traceback from the suite that first reads them
            Settings.of(config)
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
