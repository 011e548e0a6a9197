"""Writes docs/api.md from docstrings and help texts: python -m tests.docs.api_page"""

import argparse
import inspect
import pkgutil
import re
from pathlib import Path
from types import SimpleNamespace

import yaml

import pytest_simgate as simgate
from pytest_simgate import cli
from pytest_simgate.plugin import fixtures, options
from pytest_simgate.protocols.preflight.declaration import PROBES

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/api.md"

# Each name of the top level, with the methods that users call.
NAMES = {
    "Tasks and episodes": {
        "Task": "apart film",
        "libero_tasks": "",
        "Simulator": "reset observe step state",
        "Observation": "",
        "run_episode": "",
        "Episode": "",
        "load_policy": "",
        **dict.fromkeys(["CameraFeed", "Blackout", "Freeze", "ArmBlur", "Witness"], ""),
    },
    "Protocols": dict.fromkeys(
        [
            *("policy_gate", "best_policy", "renderer_gate", "wrist_screen", "wrist_success"),
            *("StandIn", "stress_ladder", "breaking_point", "stress_map", "command_monitor"),
            *("calibrate_limits", "preflight", "Subject"),
        ],
        "",
    ),
    "Experiments": {
        "Experiment": "episodes gate verdict stage",
        "Stage": "gate",
        "Sequential": "",
        "Case": "",
        "Recorder": "trace episode",
        "Leader": "",
        "Results": "sample by_tier traces starts metrics each_excludes any_excludes all_at_least "
        "all_at_most any_above any_below rules_out keep_running dose_response of ran failed note "
        "film rests_on pause",
        "Sample": "mean difference ratio auroc auroc_difference identical_to all none first",
        "Estimate": "at_least at_most within excludes",
        "Check": "",
        "Verdict": "",
        "options": "",
    },
    "Other modules": {
        "results.tiers:ByTier": "mean difference differences",
        "report.style:chart": "",
        "rollout.monitor.protocol:Monitor": "reset check",
        "rollout.monitor.protocol:refuse": "",
        "rollout.monitor.supervision:Supervision": "",
        "rollout.monitor.limit_monitor:LimitMonitor": "",
        "rollout.monitor.guard:Guarded": "",
        "rollout.replay:replayable": "",
        "rollout.replay:PrefixReplay": "",
        "rollout.replay:prefix_faults": "",
        "honesty.readers.open:open_footage": "",
        "honesty.readers.replays:write_replays": "",
        "sims.robosuite:RobosuiteSimulator": "",
        "sims.other_tree:TreeSimulator": "",
    },
}
# Handed to users and never made by them, so shown with no signature.
GIVEN = {
    *("Simulator", "Episode", "Stage", "Case", "Recorder", "Leader", "Results", "Sample"),
    *("Estimate", "Check", "ByTier", "Monitor"),
}
TOPICS = {
    "Files and methods": {
        "Policy specs": ["pytest_simgate.rollout.policies.spec:PolicySpec"],
        "The run folder": [
            "pytest_simgate.results.run_folder:RunFolder",
            "pytest_simgate.results.record:Record",
            "pytest_simgate.results.summary:Summary",
        ],
        "What a resume keeps": ["pytest_simgate.plugin.reuse"],
        "Statuses and limits of reports": ["pytest_simgate.report"],
        "Results that compare reads": ["pytest_simgate.compare"],
        "simgate.json": ["pytest_simgate.honesty.readers.declaration:Declaration"],
        "The fakeness score": ["pytest_simgate.honesty.judge"],
    },
    "The demonstration": {
        "The SO-101 twin": ["fixtures.so101"],
        "Its labels": ["fixtures.so101.labels"],
        "Its eight Gymnasium tasks": ["fixtures.so101_tasks"],
        "The robosuite tasks": ["fixtures.robosuite_tasks.tasks"],
    },
}
_SECTION = re.compile(r"(?m)^(Args|Attributes|Raises):\n((?:    .*\n?)+)")


def resolved(name):
    return pkgutil.resolve_name(f"pytest_simgate{'.' if ':' in name else ':'}{name}")


def entries(section):
    """Of an `Args:` block: each entry's names, and its text."""
    lines = re.sub(r"\n {8}", " ", section).strip().splitlines()
    return [(names.split(", "), text) for names, text in (x.strip().split(": ", 1) for x in lines)]


def explained(thing):
    blocks = _SECTION.findall(inspect.getdoc(thing))
    return {name for _, block in blocks for names, _ in entries(block) for name in names}


def described(thing):
    def as_list(found):
        lead = "Raises " * (found[1] == "Raises")
        return "".join(
            f"- {lead}{', '.join(f'`{name}`' for name in names)}: {text}\n"
            for names, text in entries(found[2])
        )

    text = _SECTION.sub(as_list, inspect.getdoc(thing))
    return re.sub(r"(?<=\S)\n *(?![-|] )(?=\S)", " ", text).strip()


class _Shown(str):
    __repr__ = str.__str__


def signature(thing):
    def plain(each):
        default = each.default
        if inspect.isfunction(default) or len(repr(default)) > 130 or repr(default) == "<factory>":
            default = _Shown("...")
        return each.replace(annotation=each.empty, default=default)

    parameters = inspect.signature(thing).parameters.values()
    return str(inspect.Signature([plain(each) for each in parameters if each.name != "self"]))


def of_name(name, methods):
    thing, (module, _, short) = resolved(name), name.rpartition(":")
    call = short if short in GIVEN else short + signature(thing)
    yield f"### {short}"
    yield f"`{call}`, from `pytest_simgate.{module}`" if module else f"`simgate.{call}`"
    yield described(thing)
    for method in (getattr(thing, each) for each in methods.split()):
        yield f"**`.{method.__name__}{signature(method)}`** {described(method)}"


def of_options(add_arguments):
    add_arguments(parser := argparse.ArgumentParser(add_help=False))
    rows = [
        (" ".join(filter(None, [", ".join(each.option_strings), _value_of(each)])), each.help)
        for each in parser._actions
    ]
    return "\n".join(f"- `{usage}`: {text}" for usage, text in rows)


def _value_of(action):
    return "" if action.nargs == 0 else action.metavar or action.dest.upper()


def _add_pytest_options(parser):
    group = SimpleNamespace(addoption=parser.add_argument)
    options.pytest_addoption(SimpleNamespace(getgroup=lambda *_: group))


def parts():
    for title, names in NAMES.items():
        yield f"## {title}"
        for name, methods in names.items():
            yield from of_name(name, methods)

    yield "## In pytest"
    yield "### Fixtures"
    given = {name: each for name, each in vars(fixtures).items() if hasattr(each, "__wrapped__")}
    yield "\n".join(
        ["- `case`: The [Case](#case) that an episodes function runs."]
        + [f"- `{name}`: {described(each)}" for name, each in given.items()]
    )
    yield "### pytest options"
    yield of_options(_add_pytest_options)
    yield "### The preflight's checks"
    terms = (", ".join(f"{k}={v}" for k, v in vars(each).items()) for each in PROBES)
    yield "\n".join(
        f"- `{probe.name}`{text and f' ({text})'}: {described(probe)}"
        for probe, text in zip(PROBES, terms, strict=True)
    )

    yield "## Commands"
    for name in (each.name for each in pkgutil.iter_modules(cli.__path__)):
        if not name.startswith("_"):
            command = resolved(f"cli.{name}:")
            yield from (f"### simgate {name}", described(command))
            yield of_options(command.add_arguments)
    action = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
    yield from ("### The GitHub action", action["description"])
    yield "\n".join(
        f"- {'Output ' * (kind == 'outputs')}`{name}`: {each['description']}"
        + (f" The default is `{each['default']}`." if each.get("default") else "")
        for kind in ("inputs", "outputs")
        for name, each in action[kind].items()
    )

    for title, topics in TOPICS.items():
        yield f"## {title}"
        for topic, names in topics.items():
            yield f"### {topic}"
            yield from (described(pkgutil.resolve_name(name)) for name in names)


def page():
    body = list(filter(None, parts()))
    titles = [each.removeprefix("## ") for each in body if each.startswith("## ")]
    contents = " · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in titles)
    head = (
        "# Reference\n\n`python -m tests.docs.api_page` writes this page from docstrings. "
        f"`simgate` is `import {simgate.__name__} as simgate`."
    )
    return "\n\n".join([head, contents, *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
