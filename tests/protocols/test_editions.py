"""A registration freezes a protocol's edition in place of its code, so they move together."""

import hashlib
import json
from pathlib import Path

import pytest

import pytest_simgate as simgate
from pytest_simgate import protocols
from pytest_simgate.design.judging_code import JudgingCode

FOLDER = Path(protocols.__file__).parent
PINNED = Path(__file__).with_name("editions.json")
TASK = simgate.Task("Unbuilt-v0")
DECLARED = {
    "wrist_screen": lambda: simgate.wrist_screen(TASK, policies={"p": "m:f"}),
    "preflight": lambda: simgate.preflight(TASK),
    "policy_gate": lambda: simgate.policy_gate(TASK, baseline="m:f", candidate="m:f"),
    "best_policy": lambda: simgate.best_policy(TASK, policies={"a": "m:f", "b": "m:f"}),
    **{
        name: lambda name=name: getattr(simgate, name)(TASK, policy="m:f")
        for name in (
            "wrist_success",
            "renderer_gate",
            "stress_ladder",
            "breaking_point",
            "stress_map",
            "command_monitor",
        )
    },
}


def test_every_protocol_is_pinned():
    assert {*DECLARED, "Experiment"} == simgate.DECLARERS


@pytest.mark.parametrize("name", DECLARED)
def test_a_change_to_what_judges_is_a_decision(name):
    protocol = DECLARED[name]()
    judges = [
        cell.cell_contents
        for test in protocol.tests.values()
        for cell in test.__closure__
        if test.simgate_roles[0].kind != "case" and callable(cell.cell_contents)
    ]
    reader = JudgingCode(Path(__file__), lambda file: file.startswith(str(FOLDER)))
    reader.add(judges)
    code = reader.found
    # Pythons differ in the brackets and quotes with which they write source back.
    text = "".join(each for each in "".join(sorted(code.values())) if each not in "()'\"")
    found = [protocol.edition, hashlib.sha256(text.encode()).hexdigest()[:12]]
    assert len(code) > 2
    assert json.loads(PINNED.read_text()).get(name) == found, (
        f"What {name} judges by has changed. If it can now decide otherwise, raise its `edition` "
        f"and say so in CHANGELOG.md. Either way, pin {name}: {found} in {PINNED.name}"
    )
