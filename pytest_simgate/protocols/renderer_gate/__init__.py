"""May this change to rendering merge?"""

from pytest_simgate.protocols.renderer_gate.declaration import renderer_gate

__all__ = ["renderer_gate"]
