"""Does a fake-looking wrist camera change what the policy does?"""

from pytest_simgate.protocols.wrist_screen.declaration import wrist_screen
from pytest_simgate.protocols.wrist_screen.success import wrist_success

__all__ = ["wrist_screen", "wrist_success"]
