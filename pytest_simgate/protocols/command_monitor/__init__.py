"""Does a command monitor leave normal behaviour alone, and help when things go wrong?"""

from pytest_simgate.protocols.command_monitor.calibration import calibrate_limits
from pytest_simgate.protocols.command_monitor.declaration import command_monitor

__all__ = ["calibrate_limits", "command_monitor"]
