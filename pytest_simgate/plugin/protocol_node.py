"""Collects a protocol's tests as pytest would a class of them."""

import pytest

from pytest_simgate.design.protocol import Protocol


def protocol_node(parent: pytest.Module, protocol: Protocol) -> pytest.Class | None:
    """None for a protocol that another name, or another module, has brought already."""
    if protocol in (collected := parent.config.stash.setdefault(_COLLECTED, [])):
        return None
    collected.append(protocol)
    protocol.declared_in = parent.path
    parent.config.add_cleanup(protocol.resources.close)
    tests = {name: staticmethod(test) for name, test in protocol.tests.items()}
    node = pytest.Class.from_parent(parent, name=protocol.name)
    node.obj = type(protocol.name, (), {**tests, "__module__": parent.obj.__name__})
    return node


_COLLECTED = pytest.StashKey[list[Protocol]]()
